"""Which genes and regions of each tumour are over- or under-expressed?"""

from foreshock.genome.baseline import Baseline
from foreshock.genome.comparison import Comparison
from foreshock.genome.dosage import DosageModel
from foreshock.genome.result import GenomeResult
from foreshock.genome.scan import estimate_dosage, scan_genome
from foreshock.genome.store import StoredFrame

__all__ = ["Baseline", "Comparison", "DosageModel", "GenomeResult", "StoredFrame", "estimate_dosage", "scan_genome"]
