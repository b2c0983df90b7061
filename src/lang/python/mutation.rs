//! The calls of Python's library that mutation knows.

use crate::lang::mutation::Table;

pub(super) const TABLE: Table = Table {
    booleans: ["False", "True"],
    nothing: "None",
    defaults_run_on_call: false,
    adjusters: &[
        // A list and an iterator stay what they were, so that the code around them does not crash.
        ("sorted set/1 frozenset/1", "list($0)"),
        ("reversed", "iter($0)"),
        ("filter/2", "iter($1)"),
        ("re.sub", "$2"),
        (".sub/2", "$1"),
        (
            "abs round floor ceil math.floor math.ceil math.trunc math.fabs quote_plus .quote_plus dedent \
             textwrap.dedent textwrap.indent textwrap.shorten textwrap.fill path.abspath path.normpath \
             path.realpath path.expanduser path.basename np.clip np.abs np.round",
            "$0",
        ),
        ("unicodedata.normalize", "$1"),
        (
            ".strip .lstrip .rstrip .lower/0 .upper/0 .casefold .title/0 .capitalize/0 .swapcase .replace \
             .removeprefix .removesuffix .translate/1 .expandtabs .zfill .ljust .rjust .center .resolve/0 \
             .expanduser/0 .absolute/0 .astimezone .quantize .filter .exclude .order_by .distinct .limit .clip \
             .dropna .fillna .drop_duplicates .sort_values",
            "$r",
        ),
    ],
    limits: "min/2 max/2",
    opposites: "min max any all .min .max .any/0 .all/0 .startswith .endswith .lower/0 .upper/0 .lstrip .rstrip \
        .removeprefix .removesuffix .ljust .rjust .floor .ceil .split/2 .rsplit/2 .partition .rpartition \
        .first/0 .last/0 .issubset .issuperset .union .intersection .isupper .islower .nsmallest .nlargest \
        .bisect_left .bisect_right",
    optional_last: ".get/2 .pop/2 getattr/3 next/2 round/2 enumerate/2 sum/2 .split/2 .rsplit/2 .strip/1 .lstrip/1 \
        .rstrip/1 .replace/3 .find/2 .index/2 .ljust/2 .rjust/2",
    patterns: "re.compile re.match re.fullmatch re.search re.sub re.subn re.split re.findall re.finditer",
    tuning: "sleep .sleep .settimeout .setrecursionlimit TypeVar .TypeVar NewType .NewType ParamSpec namedtuple \
        .namedtuple __all__.append __all__.extend",
    tuned_by_last: ".wait/1 .wait_for/2",
    keyed: ".get .pop .setdefault .getenv .group pgettext .pgettext npgettext .npgettext P_ cast .cast .add_argument",
    naming: "getattr setattr hasattr delattr open .open .encode .decode __import__ .import_module import_module \
        .getLogger attrgetter .attrgetter itemgetter .itemgetter .__setattr__ unicodedata.normalize",
    wording: ".fail .error sys.exit .ArgumentParser ArgumentParser .add_parser .add_argument_group",
    ..Table::USUAL
};
