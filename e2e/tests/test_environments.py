"""The libraries of environments and of `%pip`, from an index on disk."""

import io
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from fabric import BINARY, THIS_WORKSPACE
from notebooks import PYTHON, SPARK, item_of_files, notebook, printed
from serving import Server, definition, until
from web import serving

PUBLIC = "Libraries/PublicLibraries/environment.yml"
CUSTOM = "Libraries/CustomLibraries"


def wheel(name, version, *requires):
    """Returns the file's name and content. Its module has `VERSION`."""
    info, content = f"{name}-{version}.dist-info", io.BytesIO()
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(content, "w") as archive:
        for path, text in {**files, f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return f"{name}-{version}-py3-none-any.whl", content.getvalue()


def tar(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


@pytest.fixture
def index(tmp_path):
    """The variables that name it."""
    # The kernel itself comes from the real one.
    subprocess.run([BINARY, "kernel", "prepare"], check=True)
    releases = [
        ("loom", "1.0"),
        ("loom", "1.0.1"),
        ("loom", "2.0"),
        ("weave", "1.0", "loom<2", "pyspark", "delta-spark"),
    ]
    for release in [*releases, ("idna", "3.0.1"), ("psutil", "99"), ("pandas", "1.0")]:
        (folder := tmp_path / "index" / release[0]).mkdir(parents=True, exist_ok=True)
        name, content = wheel(*release)
        (folder / name).write_bytes(content)
        with (folder / "index.html").open("a") as page:
            page.write(f'<a href="{name}">{name}</a>')
    return {"UV_DEFAULT_INDEX": (tmp_path / "index").as_uri()}


def run(workspace, index, *cells, parts=None, kernel=PYTHON):
    attached = parts and {
        "environmentId": item_of_files(workspace, "Env", "Environment", parts),
        "workspaceId": THIS_WORKSPACE,
    }
    notebook(workspace, "nb", *cells, kernel=kernel, environment=attached)
    return workspace.run("nb", env=index)


def last_line(done):
    assert done.status == "Succeeded", done.stderr
    return printed(done).splitlines()[-1]


def test_an_environment_is_built_once_and_serves_only_its_own_notebooks(workspace, index, tmp_path):
    own, built = wheel("own", "3", "weave"), wheel("built", "4")
    backend = (
        f"import shutil\ndef build_wheel(to, *_, **__):\n    shutil.copy({built[0]!r}, to)\n    return {built[0]!r}"
    )
    project = b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    source = {"b/pyproject.toml": project, "b/backend.py": backend.encode(), f"b/{built[0]}": built[1]}
    parts = {
        PUBLIC: "dependencies:\n  - conda-forge::loom=1.0=py_0\n  - pip\n  - pip:\n    - semantic-link-sempy==0.9\n",
        f"{CUSTOM}/{own[0]}": own[1],
        f"{CUSTOM}/built-4.tar.gz": tar(source),
        f"{CUSTOM}/plain.py": "VERSION = 'plain'",
    }
    cell = "import loom, weave, own, built, plain\nprint(*(each.VERSION for each in (loom, weave, own, built, plain)))"
    first = run(workspace, index, cell, parts=parts)
    assert last_line(first) == "1.0.1 1.0 3 4 plain" and "This is done once" in first.stderr
    assert "the kernel has its own semantic-link-sempy" in first.stderr
    shutil.rmtree(tmp_path / "index")
    second = workspace.run("nb", env=index)
    assert last_line(second) == last_line(first) and "This is done once" not in second.stderr
    assert "No module named 'loom'" in run(workspace, index, "import loom").message


def test_a_package_that_the_kernel_has_imported_can_be_replaced(workspace, index):
    # Only a new Python gives requests the new one.
    cell = "import requests; print(requests.packages.idna.VERSION)"
    assert last_line(run(workspace, index, cell, parts={PUBLIC: "dependencies: [idna==3.0.1]"})) == "3.0.1"
    assert last_line(run(workspace, index, "# First\n%pip install idna==3.0.1", cell)) == "3.0.1"
    late = run(
        workspace,
        index,
        "a = 1",
        "%pip install idna==3.0.1",
        "import idna; print(idna.VERSION)",
        "%pip install psutil==99",
    )
    assert printed(late).count("\n3.0.1\n") == 1 and "`psutil` is in use" in late.message


def test_pip_takes_files_and_lasts_for_the_session(workspace, index):
    done = run(
        workspace,
        index,
        "open('needs.txt', 'w').write('loom==2.0  # pinned\\nrequests; os_name == \"nt\"\\n')",
        "%pip install -q -r needs.txt\n%pip install requests\n!pip show loom",
        "!pip install weave\n%pip freeze",
        "import subprocess\nprint(subprocess.getoutput('python -c \"import loom; print(loom.VERSION)\"'))",
    )
    assert last_line(done) == "1.0.1"
    for text in ["Version: 2.0", "Requirement already satisfied: requests", "weave==1.0"]:
        assert text in printed(done)
    assert "No module named 'weave'" in run(workspace, index, "import weave").message


@pytest.mark.parametrize(
    ("cell", "parts", "refusal"),
    [
        ("%pip install absent", None, "the libraries cannot be installed"),
        ("%pip install -e .", None, "pip's option `-e` is not supported"),
        ("%pip uninstall -y pandas", None, "`pip uninstall pandas` is not supported"),
        ("1", {f"{CUSTOM}/a.jar": b"PK"}, "the environment `Env`: the library `a.jar` is not supported"),
        ("1", {f"{CUSTOM}/r.tar.gz": tar({"r/DESCRIPTION": b""})}, "the library `r.tar.gz` is not supported"),
    ],
)
def test_what_cannot_be_installed_is_named(workspace, index, cell, parts, refusal):
    assert refusal in run(workspace, index, cell, parts=parts).message


def test_a_version_that_would_break_spark_is_refused(workspace, index):
    done = run(workspace, index, "1", parts={PUBLIC: "dependencies: [pandas==1.0]"}, kernel=SPARK)
    assert "the libraries need pandas 1.0, and Spark's client here needs" in done.message


def test_an_index_that_a_notebook_names_must_be_allowed(workspace, index):
    workspace.configure("allowed_hosts = []")
    with serving("127.0.0.2") as other:
        done = run(workspace, index, f"a = 1\n%pip install --index-url {other.url} loom")
    assert "the libraries cannot be installed" in done.message and other.calls == []


def test_a_run_gets_what_was_published_and_not_what_is_staged(workspace):
    environment = item_of_files(workspace, "Env", "Environment", {f"{CUSTOM}/plain.py": "SIDE = 'loaded'"})
    cell = "import plain; notebookutils.notebook.exit(plain.SIDE)"
    notebook(workspace, "nb", cell, kernel=PYTHON, environment={"environmentId": environment})
    with Server(workspace, workspace.root) as server:
        place, item = server.ids("Env.Environment")
        path, job = f"/v1/workspaces/{place}/environments/{item}", server.ids("nb.Notebook")[1]

        def side():
            started = server.request("POST", f"/v1/workspaces/{place}/items/{job}/jobs/RunNotebook/instances")
            ended = until(lambda: (shown := server.call("GET", started.headers["Location"]))["endTimeUtc"] and shown)
            return ended.get("exitValue") or ended

        assert side() == "loaded"
        server.call("POST", f"{path}/staging/publish")
        server.call(
            "POST", f"{path}/updateDefinition", {"definition": definition({f"{CUSTOM}/plain.py": "SIDE = 'new'"})}
        )
        assert side() == "loaded"
        server.call("POST", f"{path}/staging/publish")
        assert side() == "new"
