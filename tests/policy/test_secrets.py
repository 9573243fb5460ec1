"""What is hidden, and what is left alone. Every secret here is made up."""

import base64
import json
import random
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.redaction import RARER, TUNED, filled, misses
from fq.core.errors import FqError
from fq.policy.secrets import Redactor, editing, is_secret_file, reading, redact, redactor_for, scan, secret_values
from fq.policy.secrets.sources import naming

CHANCE = random.Random(1)


def noise(length):
    return re.sub(r"\W", "", base64.b64encode(CHANCE.randbytes(length * 2)).decode())[: length - 1] + "7"


def key_lines(width=64, size=300):
    body = base64.b64encode(CHANCE.randbytes(size)).decode()
    return [body[start : start + width] for start in range(0, len(body), width)]


def armoured(label, lines):
    return [f"-----BEGIN {label}-----", *lines, f"-----END {label}-----"]


def wrong(table, redactor=redact):
    """In each row, exactly what stands in «» must be hidden. ⏎ is a line break."""
    rows = [row.strip().replace("⏎", "\n") for row in table.strip().splitlines()]
    shown = (re.sub(r"\[fq-redacted:.*?\]", "«»", redactor(re.sub("[«»]", "", row))) for row in rows)
    return [(row, text) for row, text in zip(rows, shown, strict=True) if text != re.sub("«.*?»", "«»", row)]


def test_tokens_are_known_by_their_shapes():
    starts = {"sk-proj-": 40, "gsk_": 48, "xai-": 60, "ghp_": 36, "github_pat_1": 60, "glpat-": 20, "AIza": 35}
    starts |= {"ya29.": 40, "hf_": 34, "npm_": 36, "pypi-AgE": 60, "xoxb-1": 30, "hvs.": 30}
    table = "\n".join(f"see «{start}{noise(length)}», then" for start, length in starts.items())
    table += f"""
        id «AKIA{noise(16).upper()}» not AKIAIOSFODNN7EXAMPLE
        jwt «eyJ{noise(20)}.eyJ{noise(30)}.{noise(43)}» not eyJ{noise(20)}
        sk_live_«{noise(24)}» not pk_live_{noise(24)}
        https://hooks.slack.com/services/T01/B02/«{noise(24)}»
        sent Bearer «{noise(16)}», not Bearer authentication_scheme or Bearer YOUR_TOKEN_A1B2C3
        ghp_{"x" * 36} task-{noise(40)}
        https://«{noise(20)}»@host and ssh://git@host and https://u:${{P}}@host and a://u:abc@host
        amqp://u:«p@ss»@host/ and postgres://postgres:postgres@db
        u:«Fig1»@tcp(db) and u:password@tcp(db) and @tcp(db)"""
    assert wrong(table) == []


@pytest.mark.parametrize(
    ("label", "width"), [("RSA PRIVATE KEY", 64), ("OPENSSH PRIVATE KEY", 70), ("PRIVATE KEY", 64)]
)
def test_no_part_of_a_private_key_is_shown(label, width):
    body = key_lines(width)
    lines = armoured(label, body)
    for first in range(len(lines)):
        for last in range(first + 1, len(lines) + 1):
            for gutter in ("", "{}\t", "keys/a.txt:{}:", "+", "    "):
                part = lines[first:last]
                shown = redact("\n".join(gutter.format(n) + line for n, line in enumerate(part, 1)) + "\nnext line")
                is_only_the_stub = part == body[-1:]
                assert is_only_the_stub or not any(line[:12] in shown for line in body), (first, last, gutter)
                assert shown.count("\n") == len(part) and shown.endswith("\nnext line")
    for text in (json.dumps("\n".join(lines)), " ".join(lines), "".join(f'"{line}\\n"\r\n' for line in lines)):
        assert not any(line[:12] in redact(text) for line in body) and lines[-1] in redact(text)
    encrypted = armoured(label, ["Proc-Type: 4,ENCRYPTED", "DEK-Info: AES,00", "", *key_lines(48)])
    assert redact("\n".join(encrypted)).count("[fq-redacted:private-key]") == 9
    assert scan("\n".join(["", *lines, "", *lines])) == [(3, "private-key"), (len(lines) + 4, "private-key")]


def test_a_private_key_that_lost_its_line_breaks_is_hidden():
    body = "k3Jx9QvT2mZp7LwB5nRc8Hd4" * 9
    assert "k3Jx9" not in Redactor()(f"-----BEGIN PRIVATE KEY-----{body}-----END PRIVATE KEY-----")


def test_certificates_digests_and_talk_of_keys_are_left_alone():
    lines = armoured("CERTIFICATE", key_lines())
    others = [f"sha384-{key_lines()[0]}", "0f" * 32, "Word" * 16, key_lines(76)[0], f"id = {key_lines()[0]}"]
    others.append("\n".join([f"AAAAAAAAAAA+{key_lines()[0]}", *key_lines(76)]))
    for part in (lines, lines[:3], lines[2:], ["-----BEGIN PRIVATE KEY-----", "abc="], *([text] for text in others)):
        assert redact("\n".join(part)) == "\n".join(part)


def test_a_secret_is_found_in_every_common_syntax():
    assert not misses(TUNED, 6)


@pytest.mark.parametrize(("word", "password"), [("Falcon4467", "Fig!92#x"), ("correcthorse", "batteryStaple")])
def test_in_a_rarer_syntax_what_looks_like_a_secret_is_found(word, password):
    fillings = {"«T»": "k3Jx9QvT2mZp7LwB5nRc8Hd4Yt6Ue1Gs", "«W»": word, "«P»": password}
    texts = {name: re.sub("«.»", lambda mark: fillings[mark[0]], case) for name, case in RARER.items()}
    missed = {name for name, text in texts.items() if any(s in Redactor()(text) for s in fillings.values())}
    assert missed <= {"exim", "3proxy", "nut"}  # nothing there says that it is a password


def test_what_only_stands_near_the_word_password_is_left_alone():
    assert not wrong("""
        10:00:00 sshd[12]: Failed password for admin42 from 10.0.0.1
        2024-01-01 ERROR password mismatch req-8812ab
        {"msg":"invalid password","user":"ann1984"}
        msg="bad password" trace="Ab12Cd34Ef"
        "POST /api/password HTTP/1.1" 200 12 "-" "Mozilla/5.0"
        3f9a1c2 Rotate secret JIRA-1234
        password = config.get("database2", "password")
        password = password.encode("latin-1")
        password_hasher: "Bcrypt12"
        Check the password requirements
        password = form.get("confirmation")
        {password: userProvided, secret: "string?"}
        def run(self, password: Credentials):
        secrets:⏎  - db_pass_v2
        docker run -u root -p 127.0.0.1:8080:80/tcp image
        """)


def test_a_secret_files_diff_is_hidden_whatever_its_names_start_with():
    for names in (".env .env", "i/app/.env w/app/.env", '"a/\\303/.env" "b/\\303/.env"'):
        assert "figtree" not in Redactor()(f"diff --git {names}\n@@ -1 +1 @@\n+SEED=figtree\n")


def test_a_value_is_hidden_whole_and_alone():
    assert not wrong(r"""
        password: «a#b!1» # note
        - DB_PASS=«a&b=1;c=2»
        x?password=«Fig12»&user=ann
        "a": "Server=a;Password=«Fig12»;Port=1"
        (user=ann, password=«Fig12»)
        it ran with password=«figtree» today
        <password>«Fig1»</password>
        {\"secret\":\"«Fig12»\"}
        password = "«a\"b1»" x
        passphrase = "«correct horse battery»"
        db_password_prod_2 = '«fig-tree»'
        [db]⏎password = «fig_tree»⏎  password = «figtree»
        password: «fig.tree1»
        password «figtree»
        HEAD~1:config/database.yml:  password: «figtree»
        password: «rootpassword»
        password: «k8(Lq!2z»
        password = "«My f1g tree»"
        password: «fig-tree»
        ENV DB_PASSWORD «figtree»
        12:00 using password: «figTree»
        signing = {key: "«k3Jx9QvT2mZp7LwB5nRc8Hd4»"}
        token = "«release-2024-abc»"
        Authorization: Basic «k3Jx9QvT2m»
        mysql -u a -p«Fig12» db; redis-cli -a "«Fig 12»"; sshpass -p «Fig12» ssh
        id,password⏎1,«Fig12»⏎2,"«a,b1»"⏎3,⏎⏎4,Fig12
        id;token;note⏎1;«k3Jx9QvT2m»;Fig12⏎2;Fig12⏎3;k3Jx9QvT2mX;a
        [users] line: ["id", "password"]⏎2: ["1","«Fig12»"]
        """)


def test_the_edges_of_what_counts_as_a_secret():
    assert not wrong(
        """
        password="«Fig1»" password="Fi1" password="abababab" password="«abcabc»"
        token="«abcdefghij12»" token="abcdefghi12" token="«k3Jx9QvT2m»" token="k3Jx9QvT2" token="abcdef 12 ghij"
        a_key="«k3Jx9QvT2mZp7LwB5nRc8Hd4»" a_key="k3Jx9QvT2mZp7LwB5nRc8Hd" a_key="a1_b2_c3_d4_e5f6g7h8i9j0k1"
        a_key="«a1_b2_c3_d4e5f6g7h8i9j0k1»" a_key="k3Jx9QvT2mZp7LwB5nRc8Hd4!"
        f(a, password=«kQzXwRtYpLmN», b) f(a, password=kQzXwRtYpLm, b) f(a, password=aPwdXyZqRsTu, b)
        user=ann,password=«figtree»,uid=1
        DB_PASSWORD=«figtree» make
        x --password=«figtree» --password «figTree» --password prompts
        x⏎    auth_pass «figtree»⏎    password reset
        ALTER ROLE a PASSWORD '«figtree»'; with password '«figtree»'; the password 'figtree'; THE PASSWORD Fig12
        x⏎- name: DB_PASSWORD⏎  value: «figtree»⏎- name: DB_PASSWORD⏎  value: see below⏎secret: |⏎  name:
        Header: Bearer abcdefghijklmnop, token: Basic «k3Jx9QvT2m», password: Token ordinary
        password="«/Fig12»" PWD="«Fig12»"
        password=«Fig12»⏎password=«a<Fig12»⏎auth_pass «a<Fig12»⏎secret: |⏎  two words
        mysql -p«Fig12»⏎mysql -proot
        x⏎a,b,token⏎1,2,«k3Jx9QvT2m»⏎-+-⏎1,2,«k3Jx9QvT2n»
        | user | password |⏎|---|---|⏎| ann | «Fig12» |⏎| bob | not set |
        a,password,⏎1,Fig12,
        a://k3Jx9QvT2mZp7LwB5nR@h a://u:«abcd»@h
        ghp_{}
        """.format("a1" * 10 + "x" * 16)
    )
    found = scan("a\npassword=Fig12 token=k3Jx9QvT2m secret=Fig13\n\nid,pass,token\n1,Fig12,k3Jx9QvT2m")
    assert found == [(2, "password"), (2, "token"), (5, "password"), (5, "token")]


def test_code_and_prose_about_secrets_are_left_alone():
    assert not wrong("""
        password: str
        password: SecretStr
        def sign(a, secret: str):
        password: Optional[str] = None
        x⏎    password = args.password2
        x⏎    password = get_password(1)
        x⏎    self.password = value
        x⏎    password = user_input
        x⏎    password = password1
        password: dbPassword
        password: *anchor1
        password: ${DB_PASSWORD}
        password: "{{ vault_password }}"
        password: /run/secrets/db
        password: changeme
        password: ""
        password: 1234, more
        password == "Fig12"
        connect(user=user, password=entered)
        connect(password=entered if a else b)
        PASSWORD=OTHER
        x⏎    PASSWORD=entered,
        PASSWORD = "db_password"
        PASSWORD = "DB_PASSWORD"
        password = "Enter your password:"
        password = "two words"
        password = "abcd" + rest
        print("password: ", abcd, "x")
        f(PWD="/tmp")
        fields = ["user", "password", "host1"]
        check_password("Fig12")
        Pass `Fig12` to it
        the password Fig12 is weak
        Enter a password: anything
        12:00 bad password: rejected
        a->password>Fig12<b
        token = "identifier"
        token = "[a-z]{12}[0-9]"
        next_token = "k3Jx9QvT2mZp"
        public_key = "k3Jx9QvT2mZp7LwB5nRc8Hd4"
        key = "k3Jx9QvT2mZp"
        max_tokens = 128000
        mysql -p$PASSWORD
        user, password, host⏎a, Fig12, c
        """)


def test_in_a_secret_file_only_what_is_plainly_harmless_is_shown():
    strict = Redactor(strict=True)
    assert not wrong(
        """
        SEED=«fig tree» # note
        export SEED="«fig»"
        seed: '«fig»'
        # SEED=«fig»
        # the old one was «k3Jx9QvT» not k3Jx9Qv
        DEBUG=true⏎PORT=80⏎DB_HOST=db.local⏎EMPTY=⏎[section]⏎nested:⏎}
        PIN=«123456»⏎PASSWORD=«true»⏎HOST=«k3Jx9QvT2mZp7LwB5nRc8Hd4»
        URL=https://example.com/api⏎URL=«https://example.com/k3Jx9QvT2mZp»⏎HOST=«https://a/?b=c»
        URL=postgres://ann:«abc»@db/shop
        {"type": "user", "seed": "«fig»", "a": "«b»"}
        machine a login ann password «fig» account «b»
        db:*:shop:ann:«fig»
        ⏎  «anything else»⏎«Zmln=»
        """,
        strict,
    )
    diff = "diff --git a/.env b/.env⏎--- a/.env⏎@@ -1 +1 @@ A=«fig»⏎-B=«fig»⏎ PORT=1⏎commit 1⏎ C=fig"
    assert not wrong(f"{diff}\ndiff --git a/.env b/a⏎+A=«fig»⏎diff --git a/b b/b⏎+A=fig")


def test_after_a_secret_file_is_read_its_lines_and_values_are_hidden_and_no_other_text(tmp_path):
    (tmp_path / ".env").write_text("\ufeffA=fig\r\nB=walnut\nC=changeme\n")
    (tmp_path / "link").symlink_to(".env")
    table = "A=«fig»⏎2\tA=«fig»⏎.env:1:A=«fig»⏎.env:A=«fig»⏎a «walnut» and a fig⏎D=fig changeme"
    assert not wrong(table, reading(Redactor(), [tmp_path / "link"]))
    assert not wrong("1\tD=«fig»", reading(Redactor(), [tmp_path / ".env.gone"]))
    assert not wrong("D=fig", reading(Redactor(), [tmp_path / "gone"]))


def test_known_values_are_hidden_even_when_cut(tmp_path):
    token, plain = noise(40), noise(16)
    (tmp_path / ".env").write_text(f"SEED={plain}\nDB_PASSWORD=Walnut12\nTITLE=Our-Shop-1\nPASSWORD=postgres\n")
    (tmp_path / "notes").write_text("password=Chestnut12")
    env = {
        "A_TOKEN": token,
        "URL": "a://u:Hazelnut1@h",
        "A_KEY": "/home/a/id.pem",
        "B_KEY": "not-needed",
        "C_KEY": "Ab1",
    }
    assert secret_values({**env, "KEYS": "Ab1Ab1Ab1"}) == [token, "Hazelnut1"]
    redactor = redactor_for([env], [str(tmp_path), "/nowhere"], tmp_path)
    table = f"«{token}»«{token}» «{token[:25]}»… …«{token[-25:]}» «{plain}» «Walnut12» Our-Shop-1 postgres Chestnut12"
    assert not wrong(f"{table}\n«Walnut12»", redactor)
    again, other = (redactor_for([env], [], folder) for folder in (tmp_path, tmp_path / "other"))
    assert redactor(token) == again(token) != other(token) and again(token) != again("Hazelnut1")
    assert (tmp_path / "redaction.key").stat().st_mode & 0o777 == 0o600


def test_secrets_that_overlap_are_hidden_as_one_and_a_marker_hides_no_neighbour():
    known = Redactor(known=("Walnut12", "t12Hazel", "Hazelnut", "alnut"))
    assert not wrong("«Walnut12» «Walnut12» a «Walnut12Hazelnut» b «Hazelnut»", known)
    for gap in ("", " "):
        text = f"{gap}Walnut12[fq-redacted:secret]Walnut12"
        assert known(text) == gap + "[fq-redacted:secret]" * 3


def test_in_a_typed_command_even_a_plain_word_is_a_secret():
    table = """
        TOKEN=«fig» A=b x --env=PASS='«a b»' --token «fig» --token -v KEY=$A KEY=""
        curl -H 'Authorization: Bearer «fig»' a://u:«fig»@h -u a:«root»
    """
    assert not wrong(table, Redactor(typed=True))


def test_structured_values_are_hidden_by_their_field_or_column():
    table = {"columns": ["id", "password"], "rows": [["Oslo1", "Fig1"], [2, None]]}
    value = [table, {"name": "token", "top": [("k3Jx9QvT2m", 2)]}, {"secret": "a b c"}, "of k3Jx9QvT2m", {"rows": 1}]
    shown = json.dumps(Redactor().json(value))
    assert shown == re.sub("Fig1|k3Jx9QvT2m", "[fq-redacted:secret]", json.dumps(value))


def test_a_column_stays_hidden_under_another_name():
    result = {"columns": ["p", "m", "n", "who"], "rows": [["figtree", "elmtree", "12", "annette"]]}
    query = {"sql": 'SELECT password p, max("db_pass") AS m, count(password) n, name AS who FROM t', "result": result}
    assert Redactor().json(query)["result"]["rows"] == [["[fq-redacted:secret]"] * 2 + ["12", "annette"]]
    result["rows"] = [["", "", "120000", ""]]
    assert Redactor().json(query)["result"]["rows"][0][2] == "120000"


def test_secret_files_are_known_by_name():
    secret = ".env .ENV.local a/.env~ #.env# .env.swp .netrc.bak id_rsa a.pem x/.ssh/config /proc/1/environ .pgpass"
    assert all(map(is_secret_file, secret.split()))
    assert not any(map(is_secret_file, [".env.example", "id_rsa.pub", "cacert.pem", "env.py", "a.ssh/b", "a~"]))


KEYED = Redactor(key=lambda: b"key")
PIECES = [text for case in TUNED.values() for text, _ in filled(case, 1)] + key_lines() + ["", "é İ", "\r"]


@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_redaction_keeps_the_lines_is_settled_and_can_be_undone(pieces, ending, strict):
    text, redactor = ending.join(pieces), replace(KEYED, strict=strict)
    shown = redactor(text)
    assert shown.count("\n") == text.count("\n") and KEYED(shown) == shown
    assert editing.restore(shown, editing.hidden_values(redactor, text), text) == text


def test_an_edit_takes_only_markers_that_it_can_put_back_unseen():
    literal = "[fq-redacted:password]"
    assert editing.restore(literal, {}, f"a {literal}") == literal
    with pytest.raises(FqError, match="no value"):
        editing.restore(literal, {}, "")
    editing.check_still_hidden(KEYED, "password: Fig12\n# Fig12", "# Fig12\nsecret: Fig12", ["Fig12"])
    with pytest.raises(FqError, match="no longer seen"):
        editing.check_still_hidden(KEYED, "password: Fig12", "a: Fig12", ["Fig12"])


def test_a_diff_hides_old_values_and_shows_new_ones():
    before = "A=fig\r\nB=plum\n"
    table = "--- a⏎+++ b⏎@@ -1 +1 @@⏎ A=«fig»\r⏎-B=«plum»⏎+C=«plum» fig «Elm12» password=Yew12⏎"
    rows = re.sub("[«»]", "", table).replace("⏎", "\n")
    shown = editing.redact_diff(Redactor(strict=True), rows, before, ["Elm12"])
    assert shown == re.sub("«.*?»", "[fq-redacted:secret]", table).replace("⏎", "\n")


def test_a_command_that_names_configuration_by_a_wildcard_shows_none_of_its_secrets(tmp_path):
    (tmp_path / "app.yml").write_text("password: correcthorse\n")
    assert "correct" not in naming(Redactor(), "cut -d: -f2 *", str(tmp_path))(" correcthorse")
