//! The calls of Java's library that mutation knows.

use crate::lang::mutation::Table;

pub(super) const TABLE: Table = Table {
    adjusters: &[
        ("Math.abs Math.floor Math.ceil Math.rint URLEncoder.encode URLDecoder.decode", "$0"),
        (
            ".trim/0 .strip/0 .stripLeading .stripTrailing .toLowerCase .toUpperCase .replace/2 .replaceAll/2 \
             .replaceFirst .substring .normalize/0 .filter .sorted .distinct .limit/1 .skip/1 .takeWhile \
             .dropWhile .reversed .reverse/0 .abs/0 .negate/0 .setScale .stripTrailingZeros",
            "$r",
        ),
    ],
    limits: "Math.min Math.max",
    opposites: ".min .max .floor .ceil .startsWith .endsWith .anyMatch .allMatch .toLowerCase .toUpperCase \
        .stripLeading .stripTrailing .indexOf .lastIndexOf .getFirst .getLast .first/0 .last/0 .isBefore .isAfter \
        .plusDays .minusDays .plus .minus .addFirst .addLast",
    collections: "List.of Set.of Map.of Arrays.asList Stream.of",
    patterns: "Pattern.compile .matches .replaceAll .replaceFirst",
    tuning: ".sleep .ensureCapacity .trimToSize .setConnectTimeout .setReadTimeout .setSoTimeout",
    keyed: ".get .put .getOrDefault .containsKey .getProperty .getenv .format .printf .forName .getBytes",
    wording: ".requireNonNull requireNonNull checkArgument checkState checkNotNull",
    ..Table::USUAL
};
