import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaia.tools.secrets import mask, mask_json, might_hold_secret
from gaia.tools.shorten import keep_ends

# Made up, and joined here so that no scanner takes this file for a leak.
NOISE = "Zq7Kd93LmXv2Bn8RtY4wPc6HsJ1fGa5Ue0Oi"
PEM = (
    "-----BEGIN RSA "
    + "PRIVATE KEY-----\n"
    + f"{NOISE}{NOISE[:28]}\n" * 25
    + "-----END RSA "
    + "PRIVATE KEY-----"
)
PREFIXES = (
    "ghp_",
    "github_pat_",
    "glpat-",
    "sk-ant-api03-",
    "sk-proj-",
    "sk-",
    "AIza",
    "xoxb-",
    "sk_live_",
    "npm_",
    "hf_",
)
FORMS = (
    *(prefix + "{}" for prefix in PREFIXES),
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}",
    "postgres://app:{}@db.example.com/shop",
    "redis://:{}@cache",
    "-H 'Authorization: Bearer {}'",
    '{{"Authorization": "Basic {}"}}',
    "curl -s -u admin:{} https://example.com",
    "export STRIPE_SECRET_KEY={}",
    "aws_secret_access_key = {}",
    'DB_PASSWORD="{}"',
    "password: {}",
    '{{"apiKey":"{}"}}',
    '{{\\"client_secret\\": \\"{}\\"}}',
    "https://example.com/cb?access_token={}",
    "mysql --password {}",
    *(
        "os.environ['API_KEY'] = '{}'",
        'api_key: str = "{}"',
        "aws_secret_access_key \t  = /{}",
        "db_pass = {}",
    ),
    *('PASSWORD="$3{}!"', '"password": "*{}"', "?token=$T&api_key={}", "f(credentials=None,password='{}')"),
    *(
        'password = "correct horse {}"',
        "postgres://app:p@{}@db",
        "https://{}@github.com",
        "SECRET_KEY_BASE={}",
    ),
    *("Server=db;Pwd={};", "mysql -u root -p{}", "sshpass -p {} ssh", "docker login -u me -p {}"),
    *("<password>{}</password>", "define('DB_PASSWORD', '{}')", '"auth": "{}"', "client-key-data: {}"),
    "-H 'Cookie: session={}'",
    "the password is {}",
    "https://hooks.slack.com/services/T0/B0/{}",
)


@pytest.mark.parametrize("form", FORMS)
def test_a_credential_goes_and_the_words_around_it_stay(form):
    masked = mask(f"Deploy with {form.format(NOISE)} please")
    assert NOISE not in masked and masked.startswith("Deploy with ") and masked.endswith(" please")
    assert mask(masked) == masked


def test_only_the_value_goes():
    assert mask("?token=abc123&page=2") == "?token=[masked secret]&page=2"
    assert mask("POSTGRES_PASSWORD: supersecretpw\nPORT: 1") == "POSTGRES_PASSWORD: [masked secret]\nPORT: 1"


def test_an_access_key_id_and_every_private_key_go():
    masked = mask(f"id {'AKIA' + 'Q7KD93LMXV2BN8RT'}.\n{PEM}\nand then\n{PEM}\nthe end")
    assert masked == "id [masked aws-key].\n[masked private-key]\nand then\n[masked private-key]\nthe end"


@pytest.mark.parametrize(
    "text",
    [
        "token = request.headers.get('x')",
        "password: string;",
        "API_KEY=${API_KEY}",
        "api_key=os.environ['KEY']",
        "GITHUB_TOKEN=<your token>",
        "max_tokens: 1000000",
        "token=self.token",
        "the password field is required",
        "pip install flask-SQLAlchemyExtensionsPlus",
        "git checkout task-1234567890abcdefghijklmn",
        "https://example.com:8080/a@b",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Bearer authentication",
        *(
            "connect(password=user_pw)",
            'credentials: "include"',
            "credentials: 'same-origin'",
            "PWD=/home/dev/shop",
        ),
        *(
            'SORT_KEY = "created_at"',
            "http://localhost:3000?email=a@b.com",
            'password: "Enter your password"',
        ),
        *("if token == other:", "docker run -p 8080:80 web", "SECRET_KEY = settings.SECRET_KEY"),
    ],
)
def test_code_and_placeholders_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize("secret", ["ghp_" + NOISE, PEM])
def test_no_cut_leaves_part_of_a_secret(secret):
    for offset in range(0, len(secret) + 10, 7):
        for text in (
            " " * (2000 - offset) + secret + "." * 50_000,
            "." * 50_000 + secret + " " * (2000 - offset),
        ):
            kept = keep_ends(text, 4000)
            assert NOISE[:6] not in kept and NOISE[-6:] not in kept


PIECES = st.sampled_from(
    [*(form.format(NOISE) for form in FORMS), *"\"'\\\n\t =:\x00é", "password", "--token", "abc123"]
)


@settings(max_examples=400)
@given(
    st.dictionaries(
        st.sampled_from(["text", "password", "API_KEY"]), st.lists(PIECES, max_size=6).map("".join)
    )
)
def test_the_quick_look_at_json_misses_nothing_that_masking_would_change(fields):
    assert mask_json(fields) == fields or might_hold_secret(orjson.dumps(fields))
