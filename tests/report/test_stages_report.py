import pytest
from matplotlib.figure import Figure as Canvas

from foreshock import scan_stages
from foreshock.errors import InputError
from foreshock.plot.stages import individual_curves, module_levels
from foreshock.plot.stages_meaning import marker_pathways, stage_network
from foreshock.report.page import Figure, Picker
from foreshock.report.stages import describe
from foreshock.simulate.studies import staged_study


def scanned(rise, full=False, **shape):
    shape = {"genes": 60, "module_size": 12, "stages": 4, "replicates": 24, "subjects": full} | shape
    expression, samples, truth = staged_study(rise=rise, **shape)
    samples = samples.assign(stage=samples["stage"].map("$x_$ day {}".format))
    extras = {"subject": "subject", "reference": "stage=$x_$ day 1", "gene_sets": {"$a^$": truth["markers"]}}
    return scan_stages(
        expression.add_prefix("$_", axis=0) if not full else expression,
        samples,
        stage="stage",
        resamples=99,
        **extras if full else {},
    )


@pytest.mark.parametrize(
    ("result", "title", "count"),
    [
        (lambda: scanned(8, full=True), "Tipping point at $x_$ day 3", 14),
        (lambda: scanned(1, stages=2, replicates=3), "No tipping point found", 9),
    ],
)
def test_every_figure_draws(result, title, count):
    page = describe(result())
    items = [item for section in page.sections for item in section.items]
    items += [option for item in items if isinstance(item, Picker) for option in item.options.values()]
    figures = [item for item in items if isinstance(item, Figure)]
    assert (page.title, len({figure.name for figure in figures})) == (title, count)
    for figure in figures:
        canvas = Canvas(figsize=figure.size)
        assert figure.draw(canvas.add_subplot()).has_data()
        canvas.draw_without_rendering()


def test_figures_show_the_results_numbers_or_say_what_is_missing():
    result = scanned(8)
    dots = module_levels(result, ax=Canvas().add_subplot()).collections[0].get_offsets()
    assert dots[:, 1].tolist() == result.samples["module_level"].tolist()
    colours = stage_network(result, "$x_$ day 2", ax=Canvas().add_subplot()).collections[1].get_array()
    assert colours.tolist() == result.nodes.query("stage == '$x_$ day 2'")["fluctuation"].tolist()
    for plot, missing in ((individual_curves, "reference="), (marker_pathways, "gene_sets=")):
        with pytest.raises(InputError, match=missing):
            plot(result)
