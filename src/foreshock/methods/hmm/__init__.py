"""The one hidden Markov engine, behind both the consistence score and the genome model."""

from foreshock.methods.hmm.autoregressive import AutoregressiveHMM
from foreshock.methods.hmm.chain import MarkovChain
from foreshock.methods.hmm.em import Convergence
from foreshock.methods.hmm.emissions import Counts, Emission
from foreshock.methods.hmm.gaussian import GaussianPrior
from foreshock.methods.hmm.inference import smooth
from foreshock.methods.hmm.model import HMM

__all__ = ["HMM", "AutoregressiveHMM", "Convergence", "Counts", "Emission", "GaussianPrior", "MarkovChain", "smooth"]
