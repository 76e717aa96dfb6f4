import pytest
from matplotlib.figure import Figure as Canvas

from foreshock import InputError, scan_genome
from foreshock.plot.genome import sample_profile
from foreshock.plot.genome_cohort import gene_sharing, model_orders, model_roc, pathway_overlap
from foreshock.report.genome import describe
from foreshock.report.page import Browser, Figure, Picker
from foreshock.simulate.tumours import tumour_cohort


def figures(page):
    """Each figure of a page, and the first of each picker, drawn."""
    items = [item for section in page.sections for item in section.items]
    items = [next(iter(item.options.values()), None) if isinstance(item, Picker) else item for item in items]
    items = [item.still if isinstance(item, Browser) else item for item in items]
    return {item.name: item.draw(Canvas().add_subplot()) for item in items if isinstance(item, Figure)}


@pytest.fixture(scope="module")
def quiet():
    return scan_genome(tumour_cohort(tumours=3, normals=0, genes=600, changes=False).expression)


def test_a_full_study_has_every_figure_and_keeps_names_as_text():
    study, odd = tumour_cohort(tumours=6, normals=3, genes=1200), {"tumour01": r"$\x$ <script>"}
    result = scan_genome(
        study.expression.rename(columns=odd),
        study.samples.rename(index=odd),
        reference="type=normal",
        group="subtype",
        gene_sets={r"$\set$": study.expression.index[::4].tolist()},
        copy_number=2 * study.dosage().rename(columns=odd),
    )
    drawn = figures(describe(result))
    assert set(drawn) == {
        "dosage",
        "frequencies",
        "profile",
        "shared",
        "pathways",
        "orders",
        "roc",
        "autocorrelation",
        "noise",
    }
    one = sample_profile(result, odd["tumour01"], chromosome="7", ax=Canvas().add_subplot())
    assert "Mb" in one.get_xlabel()
    for ax in (one, drawn["dosage"], drawn["pathways"]):
        ax.figure.draw_without_rendering()  # which fails on text read as mathematics


def test_a_quiet_cohort_says_so(quiet):
    page = describe(quiet)
    assert (page.title, page.tone) == ("No gained or lost regions found", "quiet")
    assert set(figures(page)) == {"dosage", "profile", "autocorrelation", "noise"}
    assert "median in the cohort" in page.methods


@pytest.mark.parametrize("plot", [gene_sharing, model_orders, model_roc, pathway_overlap])
def test_a_plot_of_what_was_not_asked_for_names_the_option(quiet, plot):
    with pytest.raises(InputError, match=r"group|compare|copy_number|gene_sets"):
        plot(quiet)
