"""Short ways to declare a parameter, and the parameters that several algorithms share."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingOutputNumber,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterScale,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingParameterDefinition as Parameter

from .. import jobs
from ..runtime.translation import tr

LINE = QgsProcessing.SourceType.TypeVectorLine
POINT = QgsProcessing.SourceType.TypeVectorPoint
POLYGON = QgsProcessing.SourceType.TypeVectorPolygon
TABLE = QgsProcessing.SourceType.TypeVector


def explained(parameter: Parameter, help_text: str) -> Parameter:
    parameter.setHelp(help_text)
    return parameter


def advanced(*parameters: Parameter) -> tuple[Parameter, ...]:
    for parameter in parameters:
        parameter.setFlags(parameter.flags() | Parameter.Flag.FlagAdvanced)
    return parameters


def omissible(parameter: Parameter) -> Parameter:
    """For one added after a release: QGIS 3.22 calls a saved model invalid if it lacks one that is not optional."""
    parameter.setFlags(parameter.flags() | Parameter.Flag.FlagOptional)
    return parameter


def layer(name: str, label: str, kind: Any, help_text: str, optional: bool = True) -> Parameter:
    return explained(QgsProcessingParameterFeatureSource(name, label, [kind], optional=optional), help_text)


def field(name: str, label: str, help_text: str, many: bool = False, default: str | None = None) -> Parameter:
    parameter = QgsProcessingParameterField(name, label, default, "INPUT", allowMultiple=many, optional=True)
    return explained(parameter, help_text)


def number(name: str, label: str, help_text: str, low: float, high: float, default: float | None = None) -> Parameter:
    """A whole number if `high` is one. It may be left empty if it has no default."""
    types = QgsProcessingParameterNumber.Type
    kind = types.Integer if isinstance(high, int) else types.Double
    parameter = QgsProcessingParameterNumber(name, label, kind, default, default is None, low, high)
    parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
    return explained(parameter, help_text)


def scale(name: str, label: str, help_text: str, optional: bool = True) -> Parameter:
    return explained(QgsProcessingParameterScale(name, label, optional=optional), help_text)


def flag(name: str, label: str, help_text: str, default: bool = False) -> Parameter:
    return explained(QgsProcessingParameterBoolean(name, label, default), help_text)


def choice(name: str, label: str, options: list[str], help_text: str, default: int | list[int] = 0) -> Parameter:
    """Several may be chosen, or none, if the default is a list."""
    many = isinstance(default, list)
    return explained(QgsProcessingParameterEnum(name, label, options, many, default, optional=many), help_text)


def sink(name: str, label: str, kind: Any, help_text: str, by_default: bool = True) -> Parameter:
    return explained(QgsProcessingParameterFeatureSink(name, label, kind, None, True, by_default), help_text)


def model_file(name: str, label: str, help_text: str) -> Parameter:
    return explained(QgsProcessingParameterFile(name, label, optional=True, fileFilter=_model_filter()), help_text)


def model_output(label: str, optional: bool) -> Parameter:
    parameter = QgsProcessingParameterFileDestination("MODEL", label, _model_filter(), optional=optional)
    return explained(parameter, tr("One .roadmodel file for Select roads. It applies to other areas too."))


def _model_filter() -> str:
    return tr("Road Selector models") + " (*.roadmodel)"


def report(label: str, help_text: str, by_default: bool = True) -> Parameter:
    html = tr("HTML files") + " (*.html)"
    return explained(QgsProcessingParameterFileDestination("REPORT", label, html, None, True, by_default), help_text)


def roads() -> Parameter:
    help_text = tr("The detailed road lines, in any CRS. They need not be split at junctions.")
    return layer("INPUT", tr("Roads"), LINE, help_text, optional=False)


def class_fields() -> Parameter:
    help_text = tr("Fields that tell the kind of road, such as highway in OpenStreetMap data. Found when empty.")
    return field("CLASS_FIELDS", tr("Road class fields"), help_text, many=True)


def route_field() -> Parameter:
    help_text = tr("A route's number or name. It only tells which roads belong to the same route.")
    return field("ROUTE_FIELD", tr("Route field"), help_text)


def numeric_fields() -> Parameter:
    help_text = tr(
        "Numbers that matter to the choice, such as lanes or traffic. The bundled model favours higher values."
    )
    return field("NUMERIC_FIELDS", tr("Numeric fields"), help_text, many=True)


def line_width() -> Parameter:
    help_text = tr("The width of a road's symbol, with its casing. Wider lines leave room for less detail.")
    return omissible(number("LINE_WIDTH", tr("Line width on the map (mm)"), help_text, 0.05, 5.0, jobs.LINE_WIDTH))


def afresh() -> Parameter:
    help_text = tr(
        "A result of Select roads remembers its settings, and they stand in for whatever is left empty or not "
        "set. Turn this on to use only what you give here."
    )
    return omissible(flag("AFRESH", tr("Ignore the settings that the layer remembers"), help_text))


def generalized(name: str) -> Parameter:
    help_text = tr("The kept roads, redrawn for the scale. A field that varies along a line is NULL there.")
    return sink(name, tr("Generalized roads"), LINE, help_text)


def target_scale_used() -> QgsProcessingOutputNumber:
    return QgsProcessingOutputNumber("TARGET_SCALE_USED", tr("Target scale, given or estimated"))


def device() -> Parameter:
    help_text = tr("Auto uses an NVIDIA card (CUDA) if there is one that works, else the CPU.")
    return choice("DEVICE", tr("Device"), jobs.DEVICES, help_text)


def expert() -> Parameter:
    help_text = tr("A smaller-scale map of the same roads. It may be simplified, displaced and in another CRS.")
    return layer("EXPERT", tr("Expert layer"), LINE, help_text)


def labels() -> list[Parameter]:
    help_text = tr("In place of an expert layer: 1, true or yes keeps; 0, false or no drops; NULL is unknown.")
    return [expert(), field("LABEL_FIELD", tr("Label field, in place of an expert layer"), help_text)]


def matching() -> tuple[Parameter, ...]:
    return advanced(
        number(
            "TOLERANCE",
            tr("Matching tolerance (metres)"),
            tr("How far the expert's lines may lie from the roads. Estimated when empty."),
            0,
            1e6,
        ),
        layer(
            "EXPERT_AREA",
            tr("Area that the expert layer covers"),
            POLYGON,
            tr("Roads outside it are unknown, not dropped. Estimated when empty."),
        ),
    )


def junctions() -> tuple[Parameter, ...]:
    return advanced(
        omissible(
            flag(
                "DETECT_CLASS",
                tr("Find the class, route and level fields"),
                tr("Fields left empty are found by their names and values. When off, no class field means no classes."),
                True,
            )
        ),
        number(
            "SNAP",
            tr("Snapping distance (metres)"),
            tr(
                "A loose end this near to another road joins it. When empty, it is estimated, and a layer that is "
                "plainly drawn with gaps, or without vertices at its crossings, is mended. 0 turns snapping off."
            ),
            0,
            1e5,
        ),
        flag(
            "JOIN_CROSSINGS",
            tr("Join lines that cross without a shared vertex"),
            tr(
                "Makes every crossing on one level a junction. When off, crossings are bridges, unless the layer "
                "plainly has no vertices at its crossroads. To join none, leave this off and give a snapping distance."
            ),
        ),
        field(
            "LEVEL_FIELD",
            tr("Level field"),
            tr("Tells bridges and tunnels from the roads that they pass, such as layer in OpenStreetMap data."),
        ),
    )


def parts() -> tuple[Parameter, ...]:
    size_help = tr(
        "A layer with more roads is worked on region by region, which takes less memory. When empty, a layer of over "
        "a million roads gets regions of 300,000. At least {:,}."
    ).format(jobs.SMALLEST_PART)
    scheduler_help = tr(
        "The address of your own dask.distributed cluster, whose workers have Road Selector installed. Give only one "
        "that you trust: it gets your roads, and can run code on this computer. When empty, the work is done here."
    )
    return advanced(
        number("PART_SIZE", tr("Most roads in a part"), size_help, 0, jobs.MAX_ROADS),
        explained(QgsProcessingParameterString("SCHEDULER", tr("Dask scheduler"), optional=True), scheduler_help),
    )


def places(label: str, help_text: str) -> Parameter:
    return explained(QgsProcessingParameterFeatureSource("PLACES", label, [POINT, POLYGON], optional=True), help_text)


def place_weight(effect: str) -> Parameter:
    label = tr("Size of each place")
    parameter = QgsProcessingParameterField("PLACE_WEIGHT", label, None, "PLACES", optional=True)
    help_text = tr(
        "A field of the places with their population, class or rank. Higher is larger, unless the values are plainly "
        "a rank that starts with the largest; the log says which."
    )
    return explained(parameter, f"{help_text} {effect}")


def training_data() -> list[Parameter]:
    return [
        roads(),
        *labels(),
        class_fields(),
        route_field(),
        layer(
            "TEST_AREA",
            tr("Test area, held out of training"),
            POLYGON,
            tr("Training never sees the labels here. Evaluate then scores these roads, for an honest figure."),
        ),
    ]


def preset(help_text: str) -> Parameter:
    return choice("PRESET", tr("Preset"), [tr("Recommended"), tr("Paper")], help_text)


def training_options() -> tuple[Parameter, ...]:
    seed_help = tr("On one computer's CPU, the same seed gives the same model.")
    most = jobs.SETTING_LIMITS
    unset = " " + tr("From the preset when empty.")
    return advanced(
        number("LAYERS", tr("Layers"), tr("Graph convolutions in the stack.") + unset, 0, most["layers"]),
        number("WIDTH", tr("Width"), tr("Channels in each layer.") + unset, 0, most["width"]),
        number(
            "HEADS", tr("Attention heads"), tr("For the convolutions that have attention.") + unset, 0, most["heads"]
        ),
        number("DROPOUT", tr("Dropout"), tr("The share of channels left out at each training step.") + unset, 0, 0.95),
        number(
            "EPOCHS", tr("Epochs"), tr("The most to run: training stops early when it can.") + unset, 0, most["epochs"]
        ),
        number("SEED", tr("Random seed"), seed_help, 0, 2**31 - 1, 0),
        numeric_fields(),
        omissible(
            places(
                tr("Places to learn from"),
                tr("Towns, whose traffic a Recommended model learns from. It then needs places wherever it is used."),
            )
        ),
        omissible(place_weight(tr("Only the order of the sizes counts."))),
        *matching(),
        *junctions(),
        device(),
    )
