"""What a repository is made of, judged by the names of its files and by its manifests."""

import re
from contextlib import suppress

from gaia.tools.scan.git import read_text
from gaia.tools.scan.model import Facets


def _by_word(**words: str) -> dict[str, str]:
    return {word: name.replace("_", "-") for name, listed in words.items() for word in listed.split()}


# A key is a file's whole name, or its extension.
_LANGUAGES = _by_word(
    c=".c",
    cpp=".cc .cpp .cxx",
    csharp=".cs .csproj",
    dart=".dart pubspec.yaml",
    elixir=".ex .exs",
    go=".go go.mod",
    haskell=".hs",
    java=".java pom.xml",
    javascript=".js .jsx .mjs .cjs package.json",
    kotlin=".kt",
    lua=".lua",
    php=".php composer.json",
    python=".py pyproject.toml requirements.txt Pipfile",
    ruby=".rb Gemfile",
    rust=".rs Cargo.toml",
    scala=".scala",
    shell=".sh .bash",
    swift=".swift",
    typescript=".ts .tsx tsconfig.json",
    zig=".zig",
)
_TOOLS = _by_word(
    ansible="ansible.cfg",
    aws_cdk="cdk.json",
    azure_pipelines="azure-pipelines.yml",
    bicep=".bicep",
    bitbucket_pipelines="bitbucket-pipelines.yml",
    cloud_build="cloudbuild.yaml cloudbuild.yml",
    docker="Dockerfile Containerfile .dockerfile .Dockerfile",
    docker_compose="docker-compose.yml docker-compose.yaml compose.yml compose.yaml",
    flux="gotk-components.yaml gotk-sync.yaml",
    gitlab_ci=".gitlab-ci.yml",
    helm="Chart.yaml helmfile.yaml",
    jenkins="Jenkinsfile",
    kustomize="kustomization.yaml kustomization.yml",
    opentofu=".tofu",
    pulumi="Pulumi.yaml",
    serverless="serverless.yml serverless.yaml",
    skaffold="skaffold.yaml",
    terraform=".tf",
    terragrunt="terragrunt.hcl",
)
_TOOL_FOLDERS = {"/.github/workflows": "github-actions", "/.circleci": "circleci"}
_API_VERSION = re.compile(r"^apiVersion: *[\"']?([\w.-]+/v\d|v1\b)", re.MULTILINE)
_API_GROUPS = {"fluxcd.io/": "flux", "argoproj.io/": "argo", "k8s.io/": "kubernetes", "apps/": "kubernetes"}
_MOST_YAML_FILES = 50

# Each ecosystem has its manifests, how one names a dependency, and the dependencies that are frameworks.
_ECOSYSTEMS = (
    (
        "package.json",
        r'"([@\w/.-]+)"\s*:\s*"(?:[\d^~<>=*]|latest|workspace:|catalog:)',
        _by_word(
            angular="@angular/core",
            astro="astro",
            electron="electron",
            express="express",
            fastify="fastify",
            nestjs="@nestjs/core",
            nextjs="next",
            nuxt="nuxt",
            react="react",
            react_native="react-native",
            svelte="svelte",
            vue="vue",
        ),
    ),
    (
        "pyproject.toml requirements.txt Pipfile setup.py setup.cfg",
        r"""(?m)(?:^[ \t]*|["'])([\w-]+)[ \t]*(?:$|["'\[<>=~!;@#\r])""",
        _by_word(django="django", fastapi="fastapi", flask="flask", pytorch="torch", tensorflow="tensorflow"),
    ),
    (
        "go.mod",
        r"(?m)github\.com/([\w-]+/[\w-]+)\S* v\S+$",
        _by_word(chi="go-chi/chi", echo="labstack/echo", fiber="gofiber/fiber", gin="gin-gonic/gin"),
    ),
    (
        "Cargo.toml",
        r"(?m)^([\w-]+)[ .=]",
        _by_word(actix="actix-web", axum="axum", rocket="rocket", tauri="tauri"),
    ),
    ("Gemfile", r"""(?m)^[ \t]*gem +["']([\w-]+)""", _by_word(rails="rails", sinatra="sinatra")),
    (
        "composer.json",
        r'"([\w/-]+)"\s*:',
        _by_word(laravel="laravel/framework", symfony="symfony/framework-bundle"),
    ),
    (
        "pom.xml build.gradle build.gradle.kts",
        r"(org\.springframework\.boot|io\.quarkus)",
        _by_word(spring_boot="org.springframework.boot", quarkus="io.quarkus"),
    ),
    ("mix.exs", r"\{:(\w+),", _by_word(phoenix="phoenix")),
    ("pubspec.yaml", r"sdk: *(\w+)", _by_word(flutter="flutter")),
)
_MANIFESTS = {name: (pattern, known) for names, pattern, known in _ECOSYSTEMS for name in names.split()}


class Survey:
    """Is shown each file of one repository, in a fixed order."""

    def __init__(self) -> None:
        self._languages: set[str] = set()
        self._frameworks: set[str] = set()
        self._tools: set[str] = set()
        self._yaml_files = 0

    def see(self, folder: str, name: str) -> None:
        extension = name[name.rfind(".") :] if "." in name else ""
        if language := _LANGUAGES.get(name) or _LANGUAGES.get(extension):
            self._languages.add(language)
        if tool := _TOOLS.get("Dockerfile" if name.startswith("Dockerfile.") else name) or _TOOLS.get(
            extension
        ):
            self._tools.add(tool)
        with suppress(OSError):  # A file that cannot be read only tells less.
            if name in _MANIFESTS:
                self._read_manifest(folder, name)
            elif extension in (".yaml", ".yml"):
                self._read_yaml(folder, name)

    def facets(self, default_branch: str | None) -> Facets:
        languages, frameworks, tools = (
            tuple(sorted(each)) for each in (self._languages, self._frameworks, self._tools)
        )
        return Facets(languages, frameworks, tools, default_branch)

    def _read_manifest(self, folder: str, name: str) -> None:
        pattern, known = _MANIFESTS[name]
        words = re.findall(pattern, read_text(f"{folder}/{name}").lower())
        self._frameworks.update(known[word] for word in words if word in known)

    def _read_yaml(self, folder: str, name: str) -> None:
        self._tools.update(tool for end, tool in _TOOL_FOLDERS.items() if folder.endswith(end))
        self._yaml_files += 1
        if self._yaml_files <= _MOST_YAML_FILES:
            for api in _API_VERSION.findall(read_text(f"{folder}/{name}")):
                self._tools.update(tool for group, tool in _API_GROUPS.items() if group in api)
                if api == "v1" and name != "Chart.yaml":
                    self._tools.add("kubernetes")
