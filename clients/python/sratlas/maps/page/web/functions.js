// The values of the operators that infix prints, under their names in Python's operator table.
// The other operators are written with these: see language.py.

const SQRT_PI = Math.sqrt(Math.PI);

function erf(x) {
  if (!(Math.abs(x) < 2)) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let sum = 0;
  for (let n = 0, term = x; n < 40; n++) {
    sum += term;
    term *= (2 * x * x) / (2 * n + 3);
  }
  return (2 / SQRT_PI) * Math.exp(-x * x) * sum;
}

/** Laplace's continued fraction, which converges quickly where the series of erf does not. */
function erfc(x) {
  if (Math.abs(x) < 2) return 1 - erf(x);
  if (x < 0) return 2 - erfc(-x);
  let fraction = x;
  for (let n = 60; n > 0; n--) fraction = x + n / 2 / fraction;
  return Math.exp(-x * x) / (SQRT_PI * fraction);
}

/** Stirling's series, after shifting the argument to where that is good to eleven digits. */
function gamma(x) {
  if (x <= 0 && Number.isInteger(x)) return NaN;
  if (x < 0) return Math.PI / (Math.sin(Math.PI * x) * gamma(1 - x));
  if (x < 15) return gamma(x + 1) / x;
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5);
  return Math.sqrt(2 * Math.PI) * Math.exp((x - 0.5) * Math.log(x) - x + series);
}

const AS_IN_MATH =
  "abs acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh exp floor log log10 log1p log2 " +
  "max min sign sin sinh sqrt tan tanh";

export const FUNCTIONS = {
  ...Object.fromEntries(AS_IN_MATH.split(" ").map((name) => [name, Math[name]])),
  erf,
  erfc,
  gamma,
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b), // as in C
  round: (a) => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a)),
  mod: (a, b) => (a % b && a < 0 !== b < 0 ? (a % b) + b : a % b),
  clip: (a, b, c) => Math.min(Math.max(a, b), c),
  heaviside: (a, b) => (a === 0 ? b : Math.max(Math.sign(a), 0)),
  where: (a, b, c) => (a !== 0 ? b : c),
  greater: (a, b) => Number(a > b),
  greater_equal: (a, b) => Number(a >= b),
  less: (a, b) => Number(a < b),
  less_equal: (a, b) => Number(a <= b),
  equal: (a, b) => Number(a === b),
  not_equal: (a, b) => Number(a !== b),
  logical_and: (a, b) => Number(a !== 0 && b !== 0),
  logical_or: (a, b) => Number(a !== 0 || b !== 0),
  logical_not: (a) => Number(a === 0),
};
