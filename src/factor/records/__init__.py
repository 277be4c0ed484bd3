"""The plain records that pass between layers."""

from factor.records.attempts import (
    COMPUTED,
    ORACLE,
    PARSER,
    REUSED,
    WHOLE,
    Attempt,
    Blame,
    CallVerdict,
    Measure,
    Method,
    Node,
    Score,
    Status,
    Usage,
    add_costs,
)
from factor.records.calls import (
    Call,
    Example,
    Finish,
    Form,
    Format,
    Model,
    ModelInfo,
    Preamble,
    Reply,
    Request,
    Role,
    Sampling,
    TokenCount,
    digest,
)
from factor.records.flags import (
    ASSISTED,
    FLAGS_SAID_APART,
    INCOMPLETE,
    LABELS_DISAGREE,
    LOOP_STOPPED,
    PADDING_ESTIMATED,
    PARAMETER_DROPPED,
    PROTOCOL_CHANGED,
    REASONING_UNCHECKED,
    SIMULATED,
    THINKING_ESTIMATED,
    THINKING_USED,
    TOKENS_ESTIMATED,
    WORKING_HIDDEN,
    WORKING_SHOWN,
)
from factor.records.notices import Notice, NoticeKind
from factor.records.outcomes import OUTCOMES, UNFINISHED, Outcome
from factor.records.plans import IMPORTED, Agent, Filler, Plan, PlannedModel, Run, Traffic, Traits
from factor.records.problems import (
    SPLITS,
    Group,
    Problem,
    Reference,
    make_problem,
    make_question,
    problem_id,
    split_of,
)
from factor.records.working import (
    CHECKER_VERSION,
    ERRORS,
    SOUND,
    Departure,
    Span,
    Step,
    Verdict,
    Working,
    first_error,
)
