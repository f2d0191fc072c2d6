import numpy as np

from bsmkit.support.digest import code_digest, digest


def test_a_digest_follows_values_types_shapes_and_order():
    zeros = np.zeros(4, np.float32)
    inputs = [
        *(zeros, zeros.view(np.int32), zeros.reshape(2, 2), zeros + 1),
        *({"a": 1, "b": 2}, {"b": 2, "a": 1}, 1, "1", ["a", "b"], ["ab"]),
    ]
    assert len(set(map(digest, inputs))) == len(inputs)


def test_a_digest_ignores_how_an_array_lies_in_memory():
    values = np.arange(6.0).reshape(2, 3)
    assert digest(np.asfortranarray(values)) == digest(values)


def test_the_digest_of_code_covers_folders_files_and_libraries():
    digests = [code_digest(), code_digest("support"), code_digest("support/digest.py")]
    assert len({*digests, code_digest(libraries=("numpy",))}) == 4
