"""This module defines the flags that qualify a result, in every table and export."""

ASSISTED = "assisted"
SIMULATED = "simulated"
THINKING_USED = "thinking used"
THINKING_ESTIMATED = "thinking estimated"  # its tokens were counted without the tokenizer
THINKING_SUMMARISED = "thinking summarised"  # the service shows a summary in its place
NO_THINKING = "did not think"  # though it was asked to
OVER_BUDGET = "over its thinking budget"
FILLER_PLACES = {"reply": "filler in reply", "user": "filler in user's turn"}
STEPS_IN_USER_TURN = "steps in user's turn"  # the steps that a probe supplied
WORKING_HIDDEN = "working hidden"  # only a count of tokens says that the model thought
WORKING_SHOWN = "working shown"
PADDING_ESTIMATED = "padding estimated"
TOKENS_ESTIMATED = "tokens estimated"
PARAMETER_DROPPED = "parameter dropped"
PROTOCOL_CHANGED = "protocol changed"
LABELS_DISAGREE = "labels disagree"  # only in stored runs: such a file is now refused
REASONING_UNCHECKED = "only sums checked"  # of a question, which has no tree
LOOP_STOPPED = "loops stopped"  # a reply was ended before its cap, since it only repeated itself
RIGHT_IF_ROUNDED = "right if rounded"  # a wrong answer that `--match rounded` would credit
INCOMPLETE = "incomplete"

# These flags are explained in a sentence under the table, so they are not repeated after each name.
FLAGS_SAID_APART = (REASONING_UNCHECKED, LOOP_STOPPED, RIGHT_IF_ROUNDED)
