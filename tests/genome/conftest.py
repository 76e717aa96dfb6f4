import numpy as np
import pandas as pd
import pytest

from foreshock import scan_genome
from foreshock.genome.assemblies import DATA
from foreshock.simulate.tumours import tumour_cells, tumour_cohort


@pytest.fixture(scope="session")
def study():
    return tumour_cohort(tumours=18, normals=6, genes=4000)


@pytest.fixture(scope="session")
def result(study):
    markers = study.truth["over"]["tumour01"] + study.truth["over"]["tumour04"]
    sets = {"markers of A": markers, "others": study.expression.index[::20].tolist()}
    return scan_genome(study.expression, study.samples, reference="type=normal", group="subtype", gene_sets=sets)


@pytest.fixture(scope="session")
def cells():
    return tumour_cells(cells=160, genes=4000, depth=6000)


@pytest.fixture(scope="session")
def human():
    """Every fifth protein-coding gene of GRCh38, and all those of Y and XIST."""
    genes = pd.read_parquet(DATA / "GRCh38.genes.parquet").drop_duplicates("symbol").set_index("symbol", drop=False)
    coding = genes[genes["entrez"].notna()]
    return pd.concat([coding[(np.arange(len(coding)) % 5 == 0) | (coding["chromosome"] == "Y")], genes.loc[["XIST"]]])


@pytest.fixture
def noise():
    """A function that gives log-ratios of pure noise for some genes."""

    def draw(genes, samples=6, sd=0.4, seed=0):
        index = pd.Index(list(genes), name="gene")
        return pd.DataFrame(np.random.default_rng(seed).normal(0, sd, (len(index), samples)), index).add_prefix("s")

    return draw
