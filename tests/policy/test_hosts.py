import pytest

from fq.core.errors import FqError, UsageError
from fq.policy.action import Action
from fq.policy.rules import check_rule


def fetching(url):
    return Action("fetch_url", "none", url=url)


@pytest.mark.parametrize(
    ("url", "risk", "host"),
    [
        ("HTTPS://Docs.Example.com.:443/a?b#c", "low", "docs.example.com"),
        ("example.com:8443/a@b", "low", "example.com:8443"),
        ("https://еxample.com", "low", "xn--xample-2of.com"),
        ("localhost:3000", "high", "localhost:3000"),
        ("http://[::1]/", "high", "[::1]"),
        ("http://10.0.0.5/", "high", "10.0.0.5"),
        ("http://wiki/", "high", "wiki"),
        ("http://169.254.169.254/", "high", ""),
        ("http://[::ffff:a9fe:a9fe]/", "high", ""),
    ],
)
def test_a_new_host_asks_and_its_rule_covers_only_it(project, url, risk, host):
    decision = project.judge(fetching(url), "focused")
    assert (decision.verdict, decision.risk, decision.always) == ("ask", risk, (f"fetch_url({host})",) * bool(host))
    assert project.judge(fetching(url), allow=decision.always).verdict == ("allow" if host else "ask")
    assert project.judge(fetching("https://other.example.com"), allow=decision.always).verdict == "ask"


@pytest.mark.parametrize(
    ("url", "policy", "rules", "verdict"),
    [
        ("a.example.com", "ask", {"allow": ["fetch_url(*.example.com)"]}, "allow"),
        ("notexample.com", "ask", {"allow": ["fetch_url(*.example.com)"]}, "ask"),
        ("example.com:81", "ask", {"allow": ["fetch_url(example.com)"]}, "ask"),
        ("example.com:81", "auto", {"deny": ["fetch_url(Example.com)"]}, "deny"),
        ("example.org", "auto", {"deny": ["fetch_url(example.com)"]}, "allow"),
        ("example.com", "ask", {"allow": ["fetch_url"]}, "allow"),
        ("localhost", "ask", {"allow": ["fetch_url"]}, "ask"),
        ("example.com", "never", {}, "deny"),
        ("example.com", "never", {"allow": ["fetch_url(example.com)"]}, "allow"),
    ],
)
def test_rules_name_hosts(project, url, policy, rules, verdict):
    assert project.judge(fetching(url), policy, **rules).verdict == verdict


@pytest.mark.parametrize(
    "url", ["file:///a", "ftp://a.b", "http://a.b@c.d", "http://a.b\\@c.d", "http://a.b:99999", "http://*.b", "a b"]
)
def test_an_address_that_could_be_read_two_ways_is_refused(project, url):
    with pytest.raises(FqError, match="not an http"):
        project.judge(fetching(url), "auto")


def test_a_rule_with_a_path_is_refused():
    with pytest.raises(UsageError, match="must name a host"):
        check_rule("fetch_url(https://example.com/docs)")
