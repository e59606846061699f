"""The Python API. Each method takes its request's fields and bears its command's name."""

from collections.abc import Callable
from os import PathLike
from typing import Any, Generic, ParamSpec, TypeVar

from gaia.service.client import Client
from gaia.service.operation import Request
from gaia.service.operations import (
    approvals,
    asking,
    audit,
    context,
    contracts,
    daemon,
    gate,
    grants,
    hindsight,
    imports,
    install,
    ledger,
    looking_back,
    proposals,
    route,
    scans,
    sessions,
    sql,
    status,
    usage,
    workspaces,
)
from gaia.tools.paths import DataDir

P = ParamSpec("P")
R = TypeVar("R")


class _Noun:
    def __init__(self, client: Client) -> None:
        self._client = client


class _Verb(Generic[P, R]):
    """A method whose signature and result are those of a request."""

    def __init__(self, request: Callable[P, Request[R]]) -> None:
        self._request = request

    def __get__(self, noun: _Noun, owner: object = None) -> Callable[P, R]:
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return noun._client.call(self._request(*args, **kwargs))

        call.__doc__ = self._request.__doc__
        call.__wrapped__ = self._request  # type: ignore[attr-defined]  # for help() and inspect.signature
        return call


class Usage(_Noun):
    ingest = _Verb(imports.IngestUsage)
    daily = _Verb(usage.DailyUsage)
    weekly = _Verb(usage.WeeklyUsage)
    monthly = _Verb(usage.MonthlyUsage)
    sessions = _Verb(usage.SessionUsage)
    blocks = _Verb(usage.BlockUsage)
    show = _Verb(usage.ShowUsage)


class Sources(_Noun):
    list = _Verb(imports.ListSources)
    forget = _Verb(imports.ForgetSource)


class Approvals(_Noun):
    list = _Verb(approvals.ListApprovals)
    pending = _Verb(approvals.PendingApprovals)
    show = _Verb(approvals.ShowApproval)
    history = _Verb(approvals.ApprovalHistory)
    question = _Verb(approvals.WordQuestions)
    replay = _Verb(approvals.ReplayApproval)
    stats = _Verb(approvals.CountApprovals)
    approve = _Verb(approvals.Approve)
    reject = _Verb(approvals.Reject)
    reject_all = _Verb(approvals.RejectAll)
    revoke = _Verb(approvals.Revoke)
    request_set = _Verb(asking.RequestSet)
    request_file_write = _Verb(asking.RequestFileWrite)
    allow = _Verb(grants.Allow)
    grants = _Verb(grants.ListGrants)


class Proposals(_Noun):
    list = _Verb(proposals.ListProposals)
    accept = _Verb(proposals.AcceptProposal)
    dismiss = _Verb(proposals.DismissProposal)


class Contract(_Noun):
    init = _Verb(contracts.InitContract)
    set = _Verb(contracts.SetField)
    add = _Verb(contracts.AddToField)
    fill = _Verb(contracts.FillContract)
    validate = _Verb(contracts.ValidateContract)
    finalize = _Verb(contracts.FinalizeContract)
    view = _Verb(contracts.ViewContract)
    list = _Verb(contracts.ListContracts)
    history = _Verb(contracts.ContractHistory)

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.proposals = Proposals(client)


class Gate(_Noun):
    check = _Verb(gate.CheckCommands)
    explain = _Verb(gate.ExplainCommand)
    rules = _Verb(gate.ListRules)
    profile = _Verb(gate.SetProfile)
    trust = _Verb(gate.TrustRules)
    backtest = _Verb(hindsight.Backtest)
    suggest = _Verb(hindsight.Suggest)


class Workspaces(_Noun):
    declare = _Verb(workspaces.DeclareWorkspace)
    list = _Verb(workspaces.ListWorkspaces)
    current = _Verb(workspaces.CurrentWorkspace)


class Projects(_Noun):
    list = _Verb(workspaces.ListProjects)
    move = _Verb(workspaces.MoveProject)


class Context(_Noun):
    get_contract = _Verb(context.GetSection)
    set = _Verb(context.SetSection)
    project = _Verb(context.ShowProject)


class Daemon(_Noun):
    start = _Verb(daemon.StartDaemon)

    def status(self) -> daemon.DaemonStatus:
        """Never starts it."""
        return daemon.status_of(self._client)

    def stop(self) -> daemon.DaemonStatus:
        """Returns when it has gone."""
        return daemon.stop_and_wait(self._client)


class Gaia(_Noun):
    """What `gaia.connect()` gives. It holds nothing open, and threads may share it."""

    import_ = _Verb(imports.ImportHistory)
    search = _Verb(sessions.Search)
    replay = _Verb(sessions.Replay)
    sessions = _Verb(sessions.ListSessions)
    schema = _Verb(sql.DescribeViews)
    export = _Verb(sql.Export)
    route = _Verb(route.Route)
    audit = _Verb(audit.Audit)
    history = _Verb(looking_back.History)
    defects = _Verb(looking_back.ListDefects)
    metrics = _Verb(looking_back.ShowMetrics)
    query = _Verb(looking_back.Query)
    state = _Verb(looking_back.ShowState)
    scan = _Verb(scans.Scan)
    map = _Verb(context.MapWord)
    uninstall = _Verb(install.Uninstall)
    install = _Verb(install.Install)
    statusline = _Verb(status.StatusLine)
    status = _Verb(status.ShowStatus)
    log = _Verb(ledger.ReadLog)
    checkpoint = _Verb(ledger.MakeCheckpoint)
    verify = _Verb(ledger.Verify)
    rebuild = _Verb(ledger.Rebuild)

    def __init__(self, data_dir: str | PathLike[str] | None = None) -> None:
        super().__init__(Client(DataDir.find(data_dir)))
        self.usage = Usage(self._client)
        self.sources = Sources(self._client)
        self.approvals = Approvals(self._client)
        self.contract = Contract(self._client)
        self.gate = Gate(self._client)
        self.workspace = Workspaces(self._client)
        self.project = Projects(self._client)
        self.context = Context(self._client)
        self.daemon = Daemon(self._client)

    def sql(
        self,
        query: str,
        *,
        timeout: float | None = None,
        timezone: str | None = None,
        at: str | int | None = None,
    ) -> list[dict[str, Any]]:
        """Run one read-only statement over the views; with `at`, as they stood at that position or time."""
        return self._client.call(sql.RunSql(query, timeout, timezone, at)).as_dicts()

    def paths(self) -> dict[str, str]:
        """Where Gaia keeps its files."""
        return self._client.data.describe()
