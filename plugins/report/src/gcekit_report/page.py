"""The page report.html."""

import base64
import io
import re
from dataclasses import dataclass

import jinja2
from ruamel.yaml import YAML

from gcekit import Citation, Result
from gcekit_report import tables, verdict
from gcekit_report.bibtex import distinct
from gcekit_report.text import one_line

_OPEN_NOTES, _MOST_NOTES, _LONGEST_NOTE = 12, 200, 2000
_PIXELS_PER_POINT = 1.7


@dataclass(frozen=True)
class Drawn:
    stem: str
    section: str
    caption: str
    files: dict[str, bytes]
    """By suffix."""

    @property
    def source(self) -> str:
        """As an image, an SVG can neither run scripts nor disturb the page's styles."""
        return f"data:image/svg+xml;base64,{base64.b64encode(self.files['svg']).decode()}"

    @property
    def pixels(self) -> int:
        """A width at which the text of all figures has the same size."""
        points = re.search(rb'<svg [^>]*?width="([\d.]+)pt"', self.files["svg"])
        assert points is not None
        return round(float(points[1]) * _PIXELS_PER_POINT)


def _as_yaml(settings: dict) -> str:
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.width = 100
    writer.dump(settings, text)
    return text.getvalue()


def _caveats(result: Result) -> list[tuple[str, str]]:
    """Each note on the fits with the variants that it concerns: failures first, then the best variant's."""
    imported = set(result.record("notes"))
    return [
        (
            one_line(note, _LONGEST_NOTE),
            verdict.some(variants, 2 if len(variants) <= 2 else 1) if variants else "",
        )
        for note, variants in result.notes().items()
        if note not in imported
    ]


def render(
    result: Result,
    summary: list[tables.Table],
    drawn: list[Drawn],
    failed: dict[str, str],
    cited: list[Citation],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gcekit_report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    caveats = _caveats(result)
    return environment.get_template("report.html").render(
        name=result.name,
        answer=verdict.answer(result),
        warnings=verdict.warnings(result),
        summary=summary,
        figures=drawn,
        failed_figures=failed,
        convergence=verdict.convergence(result),
        diagnostics=tables.diagnostics(result),
        worst_stars=tables.worst_stars(result),
        caveats=caveats[:_OPEN_NOTES],
        more_caveats=caveats[_OPEN_NOTES:_MOST_NOTES],
        unlisted_caveats=max(len(caveats) - _MOST_NOTES, 0),
        imported=result.record("notes")[:_MOST_NOTES],
        seed=result.seed,
        experiment=_as_yaml(result.experiment),
        versions=result.record("versions"),
        checksums=result.record("checksums"),
        citations=[str(citation) for citation in distinct(cited)],
    )
