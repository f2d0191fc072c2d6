"""A classifier as one ONNX graph, from its features to its score."""

import json
from dataclasses import asdict
from typing import Any

import ndonnx
import numpy as np
import onnx
import spox.opset.ai.onnx.v21 as op
from spox._future import ValuePropBackend, value_prop_backend

from bsmkit.classifiers.forward import forward
from bsmkit.classifiers.model import Classifier


class _Operations:
    """ndonnx, but for two operations whose guards against empty axes take seconds to build."""

    def __getattr__(self, name: str) -> Any:
        return getattr(ndonnx, name)

    @staticmethod
    def matmul(*factors: Any) -> Any:
        return ndonnx.asarray(op.matmul(*(ndonnx.asarray(f).unwrap_spox() for f in factors)))

    @staticmethod
    def max(values: Any, axis: int, keepdims: bool) -> Any:
        return ndonnx.asarray(
            op.reduce_max(values.unwrap_spox(), op.const([axis]), keepdims=keepdims)
        )


def schema_of(classifier: Classifier) -> dict[str, Any]:
    return {
        "format_version": 1,
        "model_version": classifier.version,
        "input": "features",
        "output": "score",
        **({"output_columns": classifier.outputs} if classifier.outputs else {}),
        "columns": [*(feature.name for feature in classifier.features), *classifier.parameters],
        "features": [asdict(feature) for feature in classifier.features],
    }


# By default each constant would start onnxruntime, and take 20 ms.
@value_prop_backend(ValuePropBackend.REFERENCE)
def as_onnx(classifier: Classifier) -> onnx.ModelProto:
    """The graph takes rows of float32 with NaN for what is missing, and averages the networks."""
    schema, count = schema_of(classifier), len(classifier.features)
    columns = ndonnx.argument(shape=("rows", len(schema["columns"])), dtype=ndonnx.float32)
    features = ndonnx.where(ndonnx.isinf(columns), np.nan, columns)[:, :count]
    inputs = classifier.encoded(features, ndonnx)
    if classifier.parameters:
        inputs = ndonnx.concat([inputs, columns[:, count:]], axis=1)
    logits = [
        forward(_Operations(), classifier.recipe, weights, inputs, classifier.kind)
        for weights in classifier.folds
    ]
    score = classifier.calibrated(sum(logits) / len(logits), ndonnx)
    # As in `Classifier.score`, a row without any feature value scores NaN.
    is_present = ndonnx.astype(~ndonnx.isnan(features), ndonnx.float32)
    is_empty = _Operations.matmul(is_present, np.ones((count, 1), np.float32)) == 0
    score = ndonnx.where(is_empty if classifier.outputs else is_empty[:, 0], np.nan, score)
    model = ndonnx.build({schema["input"]: columns}, {schema["output"]: score})
    onnx.helper.set_model_props(model, {"schema": json.dumps(schema)})
    return model
