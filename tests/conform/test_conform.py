"""`tenon conform` passes Tenon's own plugins, and catches each fault of faulty.cpp."""

import json
import shlex
import shutil
import subprocess

import pytest

MUL = "faulty/operators/Mul/same-shape/float32"


@pytest.fixture(scope="module")
def faulty(build_dir):
    return build_dir / "test-plugins" / "conform" / "tenon_faulty.so"


@pytest.fixture
def conform(tenon, faulty):
    """Runs the kit on the faulty plugin, and returns its report."""

    def run(*arguments, fault="none"):
        done = tenon("conform", faulty, "--json", "--set", f"faulty.fault={fault}", *arguments)
        report = json.loads(done.stdout)
        assert done.returncode == (1 if report["failed"] + report["crashed"] else 0)
        return report

    return run


def named(report, result):
    return {case["name"]: case for case in report["cases"] if case["result"] == result}


def messages(report):
    return " ".join(case["message"] for case in named(report, "failed").values())


@pytest.mark.parametrize(
    ("library", "least_passed"),
    [
        ("lib/tenon/tenon_cpu.so", 1700),
        ("lib/tenon/tenon_raw.so", 130),
        ("lib/tenon/tenon_fp16.so", 40),
        ("lib/tenon/tenon_q8.so", 60),
        ("lib/tenon/tenon_q4.so", 60),
        ("lib/tenon/tenon_eightbit.so", 60),
        ("test-plugins/testdev/tenon_testdev.so", 160),
    ],
)
def test_own_plugins_pass(tenon, build_dir, library, least_passed):
    done = tenon("conform", build_dir / library)
    assert done.returncode == 0, done.stdout
    assert done.stderr == ""
    passed, rest = done.stdout.splitlines()[-1].split(" ", 1)
    assert rest == "passed, 0 failed"
    assert int(passed) >= least_passed


def test_a_backend_of_two_operators_meets_the_whole_contract(conform):
    report = conform("--filter", "faulty/contract/")
    assert (report["passed"], report["declined"]) == (len(report["cases"]), 0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("off_by_one", "elements wrong, first at [0]"),
        ("overrun", "wrote past the end of output"),
        ("underrun", "wrote before the start of output"),
        ("overread", "comes from outside an input"),
        ("unwritten", "was not written"),
        ("writes_input", "wrote into input"),
        ("undeclared_half", "elements wrong"),
        ("compile", "the compiler gave up"),
    ],
)
def test_a_wrong_kernel_fails_its_own_cases_only(conform, fault, message):
    report = conform("--filter", "faulty/operators/Add/", "--filter", MUL, fault=fault)
    failed = named(report, "failed")
    assert message in failed[f"{MUL}/n131"]["message"]
    assert all(name.startswith(MUL) for name in failed)
    assert "faulty/operators/Add/same-shape/float32/n131" in named(report, "passed")


def test_a_stale_shape_fails_only_where_shapes_change(conform):
    assert list(named(conform("--filter", MUL, fault="stale_shape"), "failed")) == [
        f"{MUL}/changing"
    ]


def test_a_fault_of_fusion_fails_only_patterns(conform):
    failed = named(conform("--filter", "faulty/*/Mul", fault="fused"), "failed")
    assert {name.split("/")[1] for name in failed} == {"patterns"}


def test_a_declared_precision_widens_the_tolerance(conform):
    report = conform("--filter", MUL, fault="half")
    assert report["passed"] == len(report["cases"])


def test_the_kit_carries_on_after_a_crash(conform):
    report = conform("--filter", MUL, fault="crash")
    assert "signal 11" in named(report, "crashed")[f"{MUL}/n1"]["message"]
    assert list(named(report, "passed")) == [f"{MUL}/empty"]
    assert report["crashed"] == len(report["cases"]) - 1


def test_the_kit_carries_on_after_a_hang(conform):
    filters = ["--filter", f"{MUL}/n1", "--filter", f"{MUL}/empty"]
    report = conform("--timeout", 3, *filters, fault="hang")
    assert [case["result"] for case in report["cases"]] == ["crashed", "passed"]
    assert "it hung" in report["cases"][0]["message"]


@pytest.mark.parametrize(
    ("fault", "name"),
    [("crash_at_start", "start-up"), ("crash_at_end", "faulty/operators/shut-down")],
)
def test_crashes_outside_cases_count(conform, fault, name):
    assert list(named(conform("--filter", MUL, fault=fault), "crashed")) == [name]


def test_a_backend_that_takes_nothing_does_not_pass(conform):
    report = conform("--filter", "faulty/contract/", fault="takes_nothing")
    assert list(named(report, "failed")) == ["faulty/contract/takes-something"]
    assert report["passed"] == 0


def test_the_printed_command_repeats_that_failure_alone(tenon, faulty, tmp_path):
    library = tmp_path / "it's a földer" / faulty.name
    library.parent.mkdir()
    shutil.copy(faulty, library)
    first = tenon("conform", library, "--set", "faulty.fault=overrun", "--filter", MUL)
    failure, repeat = first.stdout.splitlines()[:2]
    command = shlex.split(repeat.removeprefix("      repeat: "))
    for extra in ([], ["--in-process"]):
        again = subprocess.run(command + extra, capture_output=True, text=True, check=False)
        assert again.stdout.splitlines()[0] == failure
        assert again.stdout.splitlines()[-1] == "0 passed, 1 failed"


def test_a_dumped_case_fails_with_the_fault_only(tenon, conform, faulty, tmp_path):
    conform("--filter", f"{MUL}/changing", "--dump", tmp_path, fault="off_by_one")
    check = ["check", tmp_path, "--plugin-dir", faulty.parent, "--backend", "faulty", "--strict"]
    assert tenon(*check).returncode == 0
    assert tenon(*check, "--set", "faulty.fault=off_by_one").returncode == 1


def test_the_named_file_wins_over_a_namesake(tenon, faulty, tmp_path):
    marked = faulty.read_bytes().replace(b"it does not broadcast", b"this is the other one")
    library = tmp_path / faulty.name
    library.write_bytes(marked)
    case = "faulty/operators/Add/rank-6/float32/fixed"
    done = tenon("conform", library, "--plugin-dir", faulty.parent, "--filter", case, "--json")
    assert "this is the other one" in json.loads(done.stdout)["cases"][0]["message"]


def test_users_add_cases(conform):
    recipes = ["--case", "Add(f32[3], f32[3])", "--case", "x = f32[2,5]{1,2}; Mul(x, 0.5)"]
    report = conform(*recipes, "--filter", "own/", fault="off_by_one")
    assert [case["result"] for case in report["cases"]] == ["passed", "failed"]


def test_support_table(tenon, faulty):
    filters = [word for op in ("Add", "Sum", "Tanh") for word in ("--filter", f"operators/{op}/")]
    done = tenon("conform", faulty, "--markdown", *filters)
    lines = done.stdout.splitlines()
    assert lines[0] == "## Operators on `faulty`"
    assert lines[4].startswith("| Add | own kernel | float32 | ")
    assert "Declined in every case: Sum, Tanh." in lines


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("overrun/decoder", "wrote past the end of the tensor"),
        ("unwritten/decoder", "left unwritten"),
        ("trusting/decoder", "from outside the data"),
        ("::overrun/operator", "wrote past the end of output"),
        ("::unwritten/operator", "was not written"),
        ("::trusting/operator", "comes from outside an input"),
        ("::unsteady/operator", "equal inputs gave another output"),
    ],
)
def test_wrong_decoders_and_operators_fail(conform, cases, message):
    assert message in messages(conform("--filter", cases))


@pytest.mark.parametrize("cases", ["sound/decoder", "::sound/operator"])
def test_sound_decoders_and_operators_pass(conform, cases):
    report = conform("--filter", cases)
    assert report["passed"] > 5
    assert report["failed"] + report["crashed"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--filter", "nonsense"], "no case has 'nonsense'"),
        (["--backend", "cpu"], "the library has no backend 'cpu'; it has faulty"),
        (["--set", "faulty.falt=crash"], "falt"),
        (["--set", "faulty.disabled=true"], "is unavailable"),
        (["--case", "Relu(f33[2])"], "'f33' is not a type"),
        (["--case", "Relu(f32[2]"], "it ends too early"),
        (["--case", "= Relu(f32[2])"], "cannot read the case"),
        (["--case", "f32[2]"], "it has no node"),
        (["--case", "Relu(f32[-2])"], "'-2' is not a size"),
        (["--case", "Relu(f32[2.5])"], "'2.5' is not a size"),
        (["--case", "Relu(const f32[0,1e10,1e10])"], "more than 1073741824 elements"),
        pytest.param(["--case", "A(" * 50_000], "nest more than 64 deep", id="deep"),
    ],
)
def test_bad_usage(tenon, faulty, arguments, message):
    done = tenon("conform", faulty, *arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_files_that_cannot_be_tested(tenon, build_dir, tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    for path, message in [
        (tmp_path / "absent.so", "there is no file"),
        (tmp_path / "text.so", "not a library"),
        (build_dir / "lib" / "libtenon.so", "does not export tenon_plugin_entry"),
        (build_dir / "lib" / "tenon" / "tenon_onnx.so", "no cases for formats"),
    ]:
        done = tenon("conform", path)
        assert done.returncode == 2
        assert message in done.stderr
