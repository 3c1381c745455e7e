// Writing numbers and counts.

const GROUPED = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const count = (number) => GROUPED.format(number);

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Writes an R² or an r with three decimals, or with up to six if it would then look perfect. */
export function figure(value) {
  const digits = [3, 4, 5, 6].find((digits) => Math.abs(value.toFixed(digits)) !== 1) ?? 3;
  return (value <= -1000 ? value.toExponential(1) : value.toFixed(digits)).replace("-", "−");
}

/** Writes a value of the user's, to as many digits as a label has room for. */
export function short(value, digits = 4) {
  const rounded = Number(value.toPrecision(digits));
  const plain = rounded === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return (plain ? String(rounded) : rounded.toExponential().replace("+", "")).replace(/^-/, "−");
}

const LONG_CONSTANT = /`[^`]*`|(?<![\p{ID_Continue}.])(\d+\.\d{4,})/gu;

/** Cuts a formula's constants to four digits, so that a list shows more of its form. */
export const abridged = (text) =>
  text.replace(LONG_CONSTANT, (whole, digits) =>
    digits ? Number(Number(digits).toPrecision(4)) : whole,
  );

export const joined = (...facts) => facts.filter((fact) => fact).join(" · ");
