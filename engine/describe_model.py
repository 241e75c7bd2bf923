"""Which fields a model reads, so that QGIS can find them in the layer."""

from __future__ import annotations

from ..jobs import DescribeModel, Feedback, Result
from ..models import model_file


def run(job: DescribeModel, feedback: Feedback) -> Result:
    encoding = model_file.read(job.model).encoding
    return Result(
        {
            "CLASS_FIELDS": encoding.class_fields,
            "ROUTE_FIELD": encoding.route_field,
            "NUMERIC_FIELDS": encoding.numeric_fields,
            "READS_PLACES": encoding.reads_places,
            "PLACE_WEIGHT": encoding.place_weight_field,
        }
    )
