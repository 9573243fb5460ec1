"""Every request, and the function that handles it."""

from collections.abc import Callable
from typing import Any

from fq.protocol.accounts import ListAccounts, LogIn, LogOut
from fq.protocol.background import ListBackground, StopBackground
from fq.protocol.changes import GetDiff, PlanUndo, Rewind, Undo
from fq.protocol.frames import Request
from fq.protocol.memory import AddMemory, DeleteMemory, ListMemory, PinMemory, SearchMemory
from fq.protocol.runs import (
    Analyze,
    AnswerApproval,
    Ask,
    BeStrict,
    Cancel,
    Follow,
    GetReport,
    GetRun,
    Interrupt,
    ListApprovals,
    ListRuns,
    Resume,
    Steer,
    Watch,
)
from fq.protocol.service import Diagnose, GetStatus, StopService, WarmUp
from fq.protocol.sessions import (
    ChooseSession,
    Compact,
    DeleteSession,
    GetArtefact,
    GetSession,
    GetStanding,
    ListSessions,
    RenameSession,
    Review,
    RunCommand,
)
from fq.protocol.settings import (
    CheckSettings,
    GetModel,
    GetSetting,
    ListAddedTools,
    ListModels,
    ListModes,
    ListSettings,
    SetTrust,
    StoreSetting,
)
from fq.service.connection import Connection
from fq.service.handlers import (
    accounts,
    analyses,
    answers,
    asides,
    ask,
    background,
    changes,
    doctor,
    following,
    listing,
    memory,
    resuming,
    service,
    sessions,
    settings,
    standing,
)

# `handled_by` checks each row's types, which this list cannot express.
HANDLERS: list[tuple[type[Request[Any]], Callable[[Connection, Any], object]]] = [
    Ask.handled_by(ask.ask),
    Analyze.handled_by(analyses.analyze),
    GetReport.handled_by(analyses.report),
    Follow.handled_by(following.follow),
    ListRuns.handled_by(listing.list_runs),
    GetRun.handled_by(listing.get_run),
    ListApprovals.handled_by(listing.list_approvals),
    Watch.handled_by(listing.watch),
    AnswerApproval.handled_by(answers.answer),
    BeStrict.handled_by(answers.be_strict),
    Cancel.handled_by(answers.cancel),
    Interrupt.handled_by(answers.interrupt),
    ListBackground.handled_by(background.list_running),
    StopBackground.handled_by(background.stop),
    Steer.handled_by(answers.steer),
    Resume.handled_by(resuming.resume),
    GetDiff.handled_by(changes.diff),
    PlanUndo.handled_by(changes.plan_undo),
    Undo.handled_by(changes.undo),
    Rewind.handled_by(changes.rewind),
    ListSessions.handled_by(sessions.list_sessions),
    GetSession.handled_by(sessions.get_session),
    GetArtefact.handled_by(sessions.get_artefact),
    ChooseSession.handled_by(sessions.choose),
    RenameSession.handled_by(sessions.rename),
    DeleteSession.handled_by(sessions.delete),
    RunCommand.handled_by(asides.run_command),
    Review.handled_by(asides.review),
    GetStanding.handled_by(standing.get_standing),
    Compact.handled_by(sessions.compact),
    ListMemory.handled_by(memory.show),
    SearchMemory.handled_by(memory.search),
    AddMemory.handled_by(memory.add),
    PinMemory.handled_by(memory.pin),
    DeleteMemory.handled_by(memory.delete),
    ListSettings.handled_by(settings.list_settings),
    GetSetting.handled_by(settings.get_setting),
    StoreSetting.handled_by(settings.store_setting),
    CheckSettings.handled_by(ask.check_settings),
    GetModel.handled_by(settings.get_model),
    ListModels.handled_by(settings.list_all_models),
    ListModes.handled_by(settings.list_modes),
    SetTrust.handled_by(settings.set_trust),
    ListAddedTools.handled_by(settings.list_added_tools),
    ListAccounts.handled_by(accounts.list_accounts),
    LogIn.handled_by(accounts.log_in),
    LogOut.handled_by(accounts.log_out),
    GetStatus.handled_by(service.status),
    WarmUp.handled_by(service.warm),
    StopService.handled_by(service.stop),
    Diagnose.handled_by(doctor.diagnose),
]
