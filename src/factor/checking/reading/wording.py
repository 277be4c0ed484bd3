"""Holds patterns for the English around a formula, which links it to another or continues it."""

import re


def _words(pattern: str) -> re.Pattern[str]:
    """Compile a regular expression that ignores letter case."""
    return re.compile(pattern, re.IGNORECASE)


HAS_WORDS = re.compile(r"[^\W\d_]{2}")
SENTENCE_END = re.compile(r"[.!?;](?=[\s\"']|$)|\n")
JOINS_CLAUSES = (
    "and|so|then|since|because|but|thus|therefore|hence|which|who|while|whereas|where|when|as|if"
)
_QUOTES = str.maketrans('"`\x1f\t', "    ")
_APOSTROPHE = re.compile(r"(?<![A-Za-z])'|'(?![a-z])")

# What may stand between two formulas. These match the whole of it, as `bare` leaves it.
_ADVERBS = "also|just|simply|then|now|further|again|indeed|therefore|still|actually|always"
_ADVERB = rf"(?:(?:{_ADVERBS}) )?"
_EQUALS = (
    r"(?:is )?(?:equal|equivalent) to|equals|evaluates to|is evaluated (?:as|to)"
    r"|(?:comes|works)(?: out)? to"
)
_LEADS = (
    r"(?:simplifies|reduces|(?:is|can be) (?:simplified|reduced)) to"
    r"|becomes|gives(?: us)?|yields|results in|returns"
)
_TO_VALUE = (
    r"is|will be|resulting in|(?:to|and) get|giving(?: us)?|as|makes?|making|leaves|leaving|totals"
)
SIGN = _words(r"={1,3}|≡")
ARROW = _words(r"=+>|-+>|[→⇒⟹⟶]")
COMMENT = _words(r"#(?: ?(?:=|=?->|=>|→))?")  # in code: `a = 5 - 1  # 4`
_SUBJECT = (
    r"(?:(?:component|part|expression) )?"
    rf"(?:[,(] ?)?(?P<pronoun>(?:\. ?|and )?(?:which|that|this|it) (?:expression )?)?{_ADVERB}"
)
SAYS = _words(
    rf"{_SUBJECT}(?:(?P<equals>{_EQUALS})|(?P<leads>{_LEADS})|{_TO_VALUE})"
    rf"(?: (?:{_ADVERBS}))?(?: the (?:truth )?value)? ?:?"
)

_COMES_OUT = rf"{_ADVERB}(?:is|will be|{_EQUALS}|{_LEADS})(?: (?:{_ADVERBS}))? ?:?"
_SO = r"(?:(?:so|and|thus|therefore|then|hence),? )?"
_ITS_LABEL = (
    r"(?:the )?(?:result|outcome)(?:ing truth value| (?:of|after) [\w# ]{1,30})?"
    r"|(?:negated|truth) value"
)
_IT = (
    r"the (?:truth )?(?:result|value)(?: of (?:this|that) \w+)?"
    r"|this (?:expression|part|component|operation)"
)
GIVES_ITS_RESULT = _words(
    rf"[-.,:;\x1e ]*(?:according to [\w ]{{1,20}}, )?{_SO}"
    rf"(?:(?:{_ITS_LABEL}) ?:|making it|so|we (?:get|obtain) ?:?|(?:{_IT}) {_COMES_OUT})"
)
# What leads on from a rule to its sum or its value, without saying that they are equal.
LEADS_ON = _words(
    rf",? ?(?:[:#—→⇒⟹⟶]|[-=]+>|i\.e\.,?|that is,|(?:so|thus|therefore|hence)(?: (?:that|it) is)?"
    rf"|(?:so )?we (?:get|is)|(?:(?:which|that|this) )?(?:{_LEADS}|{_TO_VALUE}))(?: ?(?:[:=→]|->))?"
)

# These look at the end of what precedes a formula.
# "The median is", "the result of the AND operation is": the group holds the operator's name.
GIVES_AN_OPERATION = _words(
    r"(?:^|[,:]|\b(?:so|and|thus|therefore)) ?(?:(?:the )?(?:result|resulting truth value) of )?"
    r"(?:applying )?(?:the |their )?(?:(?:first|second|third|next|last|outer|inner) )?"
    r"(\w+(?: operat(?:ion|or)| value| number)?)"
    r"(?: (?:between|on|to|of) (?:(?!not)[\w()]+ ){1,14}?)?"
    rf" ?(?:{_COMES_OUT}|(?<=operation ):)$"
)
GIVES_RESULT = _words(
    r"(?:[:=→⇒]|=>|->|\b(?:is|it's|are|be|as|to|in|of|equals|gives(?: us)?|giving|gets?|obtain"
    r"|yields?|becomes?|have|leaves|leaving|returns?|produces|remains|so|thus|therefore|hence"
    rf"|result|answer|value)\b,?)(?: (?:{_ADVERBS}))?(?: an?)?$"
)
TAKES_OPERAND = _words(
    r"\b(?:by|from|negat\w+|opposite|invert\w*|flip\w*|double|twice|half|square|cube|root|minus)"
    r"(?: of| the| expression| result){0,4}$"
)
# Before "is" or "gives", a formula is the subject only after words such as these.
BEGINS_CLAUSE = _words(
    r"(?:^|[,:(\[{.;—-]|\b(?:since|because|as|so|and|but|then|thus|therefore|hence|that|now|first"
    r"|next|finally|here|where|while|the|have|expression|statement|operation"
    r"|evaluat\w+|calculat\w+|comput\w+|simplif\w+|solving"
    r"|(?:value|result|outcome|evaluation|output) of(?: the)?))"
    r"(?: (?:the |(?:sub-?)?expression|statement|operation|term|part|entire|whole|given|original"
    r"|inner(?:most)?|final|first|second|boolean|logical|combined)){0,4} ?$"
)
ACTS_ON = _words(
    r"\b(?:to|on|with|by|from|between|into|in|both) the(?: \w+){0,2}$|(?:#|\bresult) and$"
)
LISTS_OPERANDS = _words(
    r"\b(?:between|on|both|values?|operands?|combin\w+"
    r"|(?:applied|operator|operation) to|with|are|for)$"
)
RESTATES = _words(
    r"\b(?:(?:expression|equation|problem|statement)\b[\w ]{0,24}\b(?:becomes|reads|is now|now is"
    r"|(?:simplifies|reduces|simplified|reduced) to|(?:re)?written as|looks like(?: this)?)"
    r"|(?:back )?into the (?:original|main|whole|full) (?:expression|equation)"
    r"|rewrite the (?:whole |original )?expression(?: as)?)[ :]*$"
)
OF_A_PART = _words(
    r"\b(?:inside|within|inner\w*|first|second|third|left|right|part|parenthes\w+|brackets?|sub\w*)\b"
    r"[\w ]{0,30}\b(?:becomes|reads|now|to|as)\b[ :]*$"
)
OF_THE_ANSWER = _words(r"\b(?:answer|final|overall|conclu\w+|confiden\w+)\b")
INTRODUCES = _words(r"\b(?:let|where|define|set|call)\b(?!'| us)")

# This looks at the start of what follows one.
GOES_ON = _words(
    r" ?(?:\?|\.\.\.|…|(?:if|when|only|unless|more|less|times|greater|remainder|r|rem|with|divided"
    r"|multiplied|squared|cubed|mod|modulo|plus|minus|thousand|million|hundred|tens|percent|fewer)\b"
    r"|[^\s\w.,;:()\[\]{}=≈→⇒⟹⟶≡!#—-])"
)

CITES_LAW = _words(
    r"\b(?:anything|any (?:number|value)|regardless|no matter|whatever|always|short-circuit\w*|law"
    r"|at least one|one of the|(?:first|left|last|right) operand|requires?)\b"
)


def bare(text: str) -> str:
    """Return the text without quotation marks and extra white space."""
    if "'" in text:
        text = _APOSTROPHE.sub(" ", text)
    return " ".join(text.translate(_QUOTES).split()).replace(" ,", ",").replace(" .", ".")
