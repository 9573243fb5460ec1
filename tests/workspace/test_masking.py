from functools import partial

from fq.policy.secrets import Redactor
from fq.policy.secrets.masking import masked
from fq.workspace.processes.output import SavedOutput
from fq.workspace.processes.wrapper import SEGMENT_BYTES

mask = partial(masked, redactor=Redactor())


def test_a_secret_is_masked_across_segments_and_past_one_that_is_gone(tmp_path):
    output, line = SavedOutput(tmp_path), b"\xff password=Falcon4467\n"
    filler = b"\n".rjust(SEGMENT_BYTES - len(line) - 15)
    output.save(line + b"\n".rjust(2 * SEGMENT_BYTES) + filler + line)
    (tmp_path / "out.1").unlink()
    size = output.size()
    output.rewrite(mask, ended=True)
    kept = b"".join(path.read_bytes() for path in sorted(tmp_path.glob("out.*")))
    assert kept.count(b"\xff password=**********\n") == 2 and output.size() == size


def test_a_line_that_is_still_being_written_waits_for_its_end(tmp_path):
    output = SavedOutput(tmp_path)
    output.save(b"a\npassword=Falcon44")
    output.rewrite(mask, ended=False)
    with (tmp_path / "out.0").open("ab") as file:
        file.write(b"67\n")
    output.rewrite(mask, ended=False)
    assert output.whole() == "a\npassword=**********\n"
