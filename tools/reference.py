"""Prints docs/algorithms.md from the algorithms' own help. Usage: make reference"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsApplication

ROOT = Path(__file__).resolve().parents[1]

INTRODUCTION = """# Algorithms

`make reference` writes this page from the help that the dialogs show. Parameters marked * are under Advanced. An
output that is left empty is not written. From a shell:

```sh
qgis_process run roadselector:selectroads -- INPUT=roads.gpkg TARGET_SCALE=250000 GENERALIZED=map.gpkg
```

Give several fields as `"CLASS_FIELDS=class;type"`, and an option by its number.

## Fields and files

| Field | Meaning |
|---|---|
| `sel_keep` | 1 kept, 0 dropped |
| `sel_score` | The probability that the model's expert keeps the road, 0 to 1. For the bundled model, \
on a map that keeps 40% of the length |
| `sel_rank` | The smallest `KEEP_PERCENT` at which the road is kept; NULL if it never is |
| `sel_scale` | The largest scale denominator at which the road shows; NULL if it never does. With `TARGET_SCALE` \
alone, `sel_keep` is `sel_scale >= TARGET_SCALE` |
| `sel_role` | `road`, `carriageway` (of a divided road), `roundabout`, `ramp` (or slip lane), `path` or `not a road` |
| `sel_why` | `model`: by its score. `link`: kept to connect others. `fragment`: dropped as a loose piece \
or stub. `locked`: by a rule or `sel_lock`. `place`: serves a place. `unusable`: has no line to work with. \
`not a road`: a railway, a river, or a closed or planned road |
| `sel_note` | The main reason for the decision, in words: see [the notes](notes.md) |
| `sel_taught` | 1 if the road lies where the model learned, 0 if not; NULL if the model does not say |
| `sel_order` | A stretch's place in `REVIEW`, from 1: check the lowest first |
| `sel_km`, `sel_class`, `sel_route` | A stretch's length, class and route, in `REVIEW` |
| `sel_change` | In `CHANGES`: how a road differs from the previous selection, and why |
| `sel_zoom` | The first zoom level of vector tiles at which the road shows, from `sel_scale` |
| `sel_lock` | Your own correction, 1, 0 or NULL: obeyed, and never rewritten |
| `sel_label` | 1 if the expert layer has the road, 0 if not, NULL if unknown; computed by matching |
| `sel_result` | TP, FP, FN or TN; NULL where the road was not scored |
| `sel_node`, `sel_degree` | A split road's node in the dual graph, and how many nodes that is joined to |
| `sel_length`, `sel_stroke` | Ground metres of the split road, and of the stroke (continuous route) that holds it |
| `sel_betwn` | Betweenness: how much through traffic the road would carry |
| `sel_detour`, `sel_cutoff` | Metres of the way round if the road were removed; 1 if there is no way round |
| `sel_mesh` | The width of the smaller mesh beside the road, in metres |
| `sel_from`, `sel_to`, `sel_turn` | The two nodes of a dual edge, and the turn between them in degrees |
| `sel_line` | A generalized line's number, from 1, by which `LINKS` knows it |
| `sel_name`, `sel_route` | A generalized line's street name and route number, wherever the input keeps them |
| `sel_level` | A generalized line's drawing order: below 0 in a tunnel, above 0 on a bridge |
| `sel_row` | The input row, from 1, of a split feature's part, of a link or of a problem |
| `sel_kind`, `sel_reason` | A problem's kind, and its explanation |

- A field's name may differ in letter case or spaces, or be cut to ten letters by a shapefile.
- A run on an earlier output refreshes these fields, and Select roads removes an outdated `sel_result` or `sel_zoom`.
  If a field of yours has such a name but another type, the output has it as `usr_keep`, `usr_score` and so on.
- A generalized line has an input field's value if that covers 95% of it, and else NULL. Of a selection's `sel_` fields
  it keeps only `sel_rank`, which is that of its main input row.
- An output replaces an earlier one only once it is complete, and may not be one of the inputs.
- An existing GeoPackage, SQLite file or File Geodatabase keeps all else in it: `roads.gpkg` gets or replaces only the
  layer `roads`. Or give `roads.gpkg|layername=thin`. Repeated `fid` values stay, and the table's key is then `sel_fid`.
  A workbook, KML or GML file with other layers is refused.
- Styles are saved inside a GeoPackage or SQLite file, and as a `.qml` beside other formats, unless that would change a
  style of yours or of another file.
- What a format cannot hold is written as text, and the log names the fields. In CSV and ODS, text that a spreadsheet
  would run as a formula gets a leading apostrophe.
- A layer of mixed geometry types gives only its lines, and a file with one line layer gives that one.

## The road map style

Selections and generalized layers load with cased lines, at most `LINE_WIDTH` wide. Main roads have up to four colours,
by the order of the main class field, or by `sel_rank` if there is none. Other roads are white, paths are dashed, and
dropped roads are faint. Change it as any rule-based style, under *Layer Properties > Symbology*."""


def section(algorithm: Any) -> str:
    from road_selector.algorithms.remembering import describe_default

    algorithm.initAlgorithm()
    lines = [f"## {algorithm.displayName()}", "", f"`roadselector:{algorithm.name()}`", ""]
    lines += [f"{paragraph}\n" for paragraph in algorithm.paragraphs()]
    inputs = ["| Parameter | In the dialog | Default | Meaning |", "|---|---|---|---|"]
    outputs = ["| Output | Meaning |", "|---|---|"]
    for parameter in algorithm.parameterDefinitions():
        name, meaning = f"`{parameter.name()}`", parameter.help()
        if parameter.isDestination():
            outputs.append(f"| {name} | {parameter.description()}. {meaning} |")
            continue
        if parameter.type() == "enum":
            meaning += f" Options: {', '.join(f'{i} {option}' for i, option in enumerate(parameter.options()))}."
        mark = " *" if parameter.flags() & parameter.Flag.FlagAdvanced else ""
        inputs.append(f"| {name}{mark} | {parameter.description()} | {describe_default(parameter)} | {meaning} |")
    outputs += [f"| `{figure.name()}` | {figure.description()} |" for figure in algorithm.figures()]
    return "\n".join([*lines, *inputs, "", *outputs])


def reference() -> str:
    from road_selector.algorithms import ALGORITHMS

    return "\n\n".join([INTRODUCTION, *(section(algorithm()) for algorithm in ALGORITHMS)]) + "\n"


if __name__ == "__main__":
    application = QgsApplication([], False)
    print(reference(), end="")
