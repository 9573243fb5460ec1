"""Made-up secrets, followed from where they lie to the model, the store and the reports."""

import json
import re
from pathlib import Path

from tests.support.model_server import call, calls, say
from tests.support.user import KEY
from tests.support.waiting import wait_until

MARKER = r"\[fq-redacted:[a-z-]+:[0-9a-f]+\]"


def assert_kept_home(fq, *secrets):
    sent, stored = json.dumps(fq.model.requests), fq.stored_bytes()
    assert [secret for secret in secrets if secret in sent] == []
    assert [secret for secret in secrets if secret.encode() in stored] == []


def test_attached_secret_files_show_their_names_and_no_values(fq, model):
    fq.write(".pgpass", "db.local:5432:shop:ann:plumtree\n")
    fq.write(".netrc", "machine api.local\n  login ann\n  password figtree\n")
    fq.write("credentials.json", '{"type": "service", "seed": "peartree"}')
    fq.write(".env.local", "DEBUG=true\nWHATEVER=oak tree\n")
    fq.write(".env~", "SEED=elmtree\n")
    model.script(say("ok"))
    fq.run("ask", "see @.pgpass @.netrc @credentials.json @.env.local @.env~", input="password: Ashtree77\n")
    assert all(shown in fq.sent() for shown in ("db.local:5432:shop:ann:", "login ann", "DEBUG=true", "WHATEVER="))
    assert_kept_home(fq, "plumtree", "figtree", "peartree", "oak tree", "elmtree", "Ashtree77")


def test_no_command_or_edit_shows_what_a_secret_file_holds(fq, model):
    fq.git("init")
    fq.write("old/.env", "SEED=walnuttree\n")
    fq.git("add", ".")
    fq.git("commit", "-m", "One")
    fq.git("rm", "old/.env")
    fq.git("remote", "add", "origin", "https://k3Jx9QvT2mZp7LwB5nRc8Hd4@git.example.com/a.git")
    env = fq.write(".env", "PORT=80\nSEED=limetree\nAPI_TOKEN=q8Zr2Lk5Xv9T\n")
    fq.write("show.sh", ". ./.env; echo using $API_TOKEN")
    commands = ["cut -d= -f2 .env", "sh show.sh", "git log -p", "git show HEAD:old/.env", "git remote -v"]
    model.script(
        calls(*(("run_shell", {"command": command}) for command in commands), ("read_file", {"path": ".env"})),
        call("patch_file", path=".env", old="PORT=80", new="PORT=81"),
        say("ok"),
    )
    fq.code(FQ_MEMORY="false")
    assert env.read_text() == "PORT=81\nSEED=limetree\nAPI_TOKEN=q8Zr2Lk5Xv9T\n"
    assert all(re.search(MARKER, result) for result in fq.results()[:6])
    assert_kept_home(fq, "walnuttree", "limetree", "q8Zr2Lk5Xv9T", "k3Jx9QvT2mZp7LwB5nRc8Hd4")


def test_a_file_with_hidden_values_can_be_rewritten_and_patched(fq, model):
    file = fq.write("database.yml", "test:\n  password: Cedar11\nlive:\n  password: Birch22\n")
    model.script(call("read_file", path="database.yml"), say("ok"))
    fq.code("--session", "s", "look")
    test, live = re.findall(MARKER, fq.results()[0])
    first = fq.model.requests[-1]["messages"]
    model.script(
        call("write_file", path=".env", content=f"TEST={test}\n"),
        call("write_file", path="database.yml", content=f"live:\n  pool: 5\n  password: {live}\n"),
        call("patch_file", path="database.yml", old=f"  password: {live}", new=f'  password: "{live}"'),
        call("patch_file", path="database.yml", old="pool: 5", new=f"pool: {live}"),
        call("write_file", path="other.yml", content=f"password: {live}\n"),
        call("run_shell", command=f"echo 'password: {live}' > database.yml"),
        say("ok"),
    )
    fq.code("--session", "s", "edit", FQ_MEMORY="false")
    assert file.read_text() == 'live:\n  pool: 5\n  password: "Birch22"\n'
    assert (fq.work / ".env").read_text() == "TEST=Cedar11\n" and not (fq.work / "other.yml").exists()
    assert ["redaction marker" in result for result in fq.results()[1:]] == [False] * 3 + [True] * 3
    assert fq.model.requests[-1]["messages"][1 : len(first)] == first[1:]
    seen = json.dumps([fq.model.requests, fq.events(fq.last_run()["id"])])
    assert "Cedar11" not in seen and "Birch22" not in seen


def test_an_approvals_diff_hides_what_was_there_and_shows_all_that_is_added(fq, model):
    fq.write(".env", "SEED=yew\nPORT=80\n")
    model.script(call("patch_file", path=".env", old="PORT=80", new="PASSWORD=Added;by99"))
    fq.code(approval="ask", code=3)
    diff = fq.events(fq.last_run()["id"])[-1]["approval"]["diff"]
    assert re.search(f"\n SEED={MARKER}\n-PORT=80\n\\+PASSWORD=Added;by99\n", diff), diff


def test_data_passes_the_same_gate(fq, model):
    lines = [f"2027-01-04 10:00:{n:02} INFO served item {n}" for n in range(50)]
    lines += [f"2027-01-04 10:01:00 ERROR refused {KEY}", "2027-01-04 10:01:01 ERROR bad token=w7Kp3Zx9Qm2Vb8Ln"]
    fq.write("app.log", "\n".join(lines) + "\n")
    fq.write("users.csv", "id,password,city\n1,Spruce31,Oslo\n2,Spruce31,Rome\n3,Larch42,Rome\n")
    secrets = (KEY, "w7Kp3Zx9Qm2Vb8Ln", "Spruce31", "Larch42")
    model.script(*[say('{"findings": []}')] * 20)
    report = fq.run("analyze", "app.log", "users.csv", "--exhaustive", "--wait").stdout
    sent = json.dumps(model.requests)
    assert "refused [fq-redacted" in sent and "Oslo" in sent and not any(secret in report for secret in secrets)
    fq.run("stop")
    assert_kept_home(fq, *secrets)


def test_the_service_inherits_no_variable_that_only_starts_like_one_it_needs(fq):
    fq.cold = True
    fq.run("runs", LANGFUSE_SECRET_KEY="made-up-1", HOMEBREW_GITHUB_API_TOKEN="made-up-2", PYTHON_KEY="made-up-3")
    inherited = Path(f"/proc/{fq.json('status')['pid']}/environ").read_text()
    assert "LANG=C.UTF-8" in inherited and "made-up" not in inherited


def test_no_secret_stays_in_raw_output_or_loaded_tables_and_both_can_still_be_read(fq, model):
    secrets = {name: f"{name}Qz7Falcon42x" for name in ("middle", "background", "cancelled", "cell")}
    for name, secret in secrets.items():
        fq.write(name, f"é password={secret}\n")
    fq.write(".gitignore", "*\n")  # so that undo's snapshots hold none of these
    fq.write("users.csv", f"name,password\nann,{secrets['cell']}\n")
    model.script(
        call("run_shell", command="cat background; touch begun; sleep 100", background=True),
        call("run_shell", command="seq 9000; cat middle; seq 9000"),
        call("query_data", sql="SELECT * FROM 'users.csv'"),
        call("run_shell", command="cat cancelled; touch waits; sleep 100"),
    )
    run = fq.detach("--approval", "auto", "--session", "s", "go")
    wait_until(lambda: (fq.work / "begun").exists() and (fq.work / "waits").exists())
    fq.run("cancel", run)
    wait_until(lambda: b"Qz7Falcon42x" not in fq.stored_bytes())
    model.script(
        call("read_command", id=re.search(r"out\d+", fq.results()[1])[0], cursor=43_000),
        call("describe_data", table="users"),
        call("query_data", sql="SELECT max(length(password)) FROM users"),
        say("ok"),
    )
    fq.run("ask", "--session", "s", "and?")
    middle, described, length = fq.results()[-3:]
    assert "9000\né password=[fq-redacted]*****\n1" in middle and "ann" in described and "16" in length
    assert "Qz7Falcon42x" not in fq.sent()


def test_a_secret_stays_hidden_when_a_program_prints_it_from_a_file(fq, model):
    fq.git("init")
    fq.write("apps/api/.env", "SEED=Nested55Value\nDB_PASSWORD=Harbor-lights-9\nPORT=8000\n")
    fq.write("show.py", "text = open('apps/api/.env').read(); print(text, text.split('=')[2])")
    fq.write("prod.tfvars", 'db_password = "Falcon4467x"\n')
    model.script(
        *(call("run_shell", command=text) for text in ("python show.py", "cut -d= -f2 prod.tfvars")), say("ok")
    )
    fq.code(approval="focused")
    assert "PORT=8000" in fq.results()[0]
    assert_kept_home(fq, "Nested55Value", "Harbor-lights-9")
    assert "Falcon4467x" not in fq.sent()  # undo's snapshot holds that file, as it does any ordinary one
