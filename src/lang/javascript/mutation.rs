//! The calls of JavaScript's library that mutation knows.

use crate::lang::mutation::Table;

pub(super) const TABLE: Table = Table {
    nothing: "undefined",
    adjusters: &[
        (
            "Math.abs Math.round Math.floor Math.ceil Math.trunc encodeURI encodeURIComponent decodeURI \
             decodeURIComponent path.normalize path.resolve/1 path.basename",
            "$0",
        ),
        (
            ".trim/0 .trimStart .trimEnd .toLowerCase .toUpperCase .toLocaleLowerCase .toLocaleUpperCase \
             .replace/2 .replaceAll .normalize .padStart .padEnd .substring .substr .slice/1 .slice/2 .filter \
             .sort .toSorted .reverse/0 .toReversed .flat .concat",
            "$r",
        ),
    ],
    limits: "Math.min/2 Math.max/2",
    opposites: ".min .max .floor .ceil .startsWith .endsWith .some .every .toLowerCase .toUpperCase \
        .toLocaleLowerCase .toLocaleUpperCase .trimStart .trimEnd .padStart .padEnd .indexOf .lastIndexOf \
        .shift/0 .pop/0 .first/0 .last/0 encodeURI encodeURIComponent",
    optional_last: ".slice/2 .substring/2 .split/2 .indexOf/2 .includes/2 .startsWith/2 .padStart/2 .padEnd/2 \
        .sort/1 .toSorted/1 .join/1 .toFixed/1 .toString/1 .localeCompare/3 JSON.parse/2 fetch/2",
    patterns: "RegExp",
    tuning: "sleep delay .sleep .setMaxListeners AbortSignal.timeout",
    tuned_by_last: "setTimeout/2 setInterval/2 .setTimeout .setInterval/2",
    keyed: ".get .set .has .delete .getAttribute .setAttribute .getItem .setItem .createElement",
    naming: "require import require.resolve Symbol Symbol.for .defineProperty .hasOwn .hasOwnProperty .toString \
        .readFile .readFileSync .setEncoding .createHash .digest .normalize",
    wording: ".describe .description .usage .help .captureStackTrace .emitWarning invariant assert",
    ..Table::USUAL
};
