import pytest
import tiny_models
from serving import serve


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny_models.save_babbler(folder / "babbler")
    tiny_models.save_actor(folder / "actor")
    tiny_models.save_encoder(folder / "encoder")
    tiny_models.save_adapter(folder / "first", 1)
    tiny_models.save_adapter(folder / "second", 2)
    return folder


@pytest.fixture(scope="session")
def babbler(models):
    adapters = [f"--named-adapter={name}={models / name}" for name in ("first", "second")]
    with serve(models / "babbler", *adapters, f"--encoder={models / 'encoder'}") as server:
        yield server


@pytest.fixture(scope="session")
def actor(models):
    with serve(models / "actor") as server:
        yield server
