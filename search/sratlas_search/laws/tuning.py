"""The numbers that steer the search for laws, each with its reason.

They follow the two rules at the top of `seeding.tuning`, so changing one recompiles nothing. Run
`benchmarks.laws` before and after. An error is a weighted mean squared error as a share of the
target's variance, and a cost is in nats.
"""

from types import MappingProxyType


class Costs:
    """What the parts of a formula cost. `simple` has the costs of the simple numbers."""

    column = 2.0
    """Naming one of a handful of columns, and the product that it joins."""
    usual_width = 4
    width = 0.7
    """A column costs `width` times the logarithm of the table's width over the usual one more."""
    term = 1.5
    constant_term = 0.5
    """A term with no factor is the most usual one."""
    functions = MappingProxyType(
        {"": 0.5, "exp": 1.5, "log": 2.0, "sin": 2.0, "cos": 2.0, "tanh": 3.0, "atan": 4.5,
         "asin": 5.0}
    )  # fmt: skip
    """A bracket or a function. The rarer it is in laws, the more it costs."""
    named_function = 2.5
    """Any other function is there because the caller expects it."""
    fitted = 6.5
    """A fitted number, when formulas are sorted by cost. It is about three digits."""
    fitted_power = 8.5
    power_law = 2.0
    """A fitted power costs this much less in a plain product of columns, where it is usual. That
    does not hold for a faint one."""
    odd_power = 6.5
    """An exact power that is not among the simple ones."""
    minus = 0.01
    """Of two equal formulas, that with fewer minus signs is chosen."""
    exact = 0.7
    exact_beside_fitted = 2.2
    """An exact coefficient costs this much beside what `simple` says."""
    exact_saving = 2.7
    """What `simple` says counts as at most this much less than a fitted coefficient costs."""
    inner_scale = 1.0
    """People write a + log(x) rather than log(b*x)."""
    fitted_overhead = 0.3
    """In a description length, a fitted number costs this much beside its digits."""
    simple = 1.5
    """Snapping to any simple coefficient costs this much, so that their chances add up to one."""
    unit = 3.0
    """A coefficient that needs a unit, when the columns' units are known."""
    idle_function = 12.0
    least_bend = 0.3
    """A function costs this much more if its argument spans less than `least_bend`. It then only
    imitates a power, with two numbers that cancel."""
    pole = 6.0
    """Dividing by something that changes sign, which puts a pole between the rows."""
    fast_wave = 40.0
    """A wave costs this much more if the rows are too far apart to show it."""
    short_wave = 4.0
    """A wave of which the rows show less than half a cycle is only one of many curves."""
    faint_power = 3.0
    """A fitted power near zero imitates a logarithm, or nothing."""
    steep = 3.0
    usual_power = 4.0
    """A fitted power costs `steep` times the logarithm of how much larger than usual it is."""
    plain_number = 0.3
    plain_number_in_root = 2.5
    """A bracket in which one term is a plain number is taken to be this much cheaper, as people
    write sqrt(1 - u**2/c**2) rather than sqrt(1/u**2 - 1/c**2)."""
    repeated_sum = 8.0
    """What a sum is taken to cost when the normal form weighs moving it through a bracket."""
    uncleared = 10.0
    """When a formula is shown, this outweighs what 1/(1/x + b) saves."""
    inner_fraction = 0.1
    """Of two equal forms, that with fewer divisions inside a bracket is chosen."""


class Fitting:
    """How numbers are fitted and snapped. Kernels take this stage as an argument."""

    floor = 1e-23
    """The fast elementary functions leave this error, as a share of the target's mean square."""
    largest_offset = 1e8
    """A mean square counts as at most this many variances, since a constant adds no such error."""
    rounding = 1e-32
    """Rounding the target itself leaves this share of its mean square."""
    exact_floors = 1e3
    """A fit is exact if its error is under this many times the floor: ten digits agree."""
    exact = 1e-26
    polished = 1.0
    """Fitting ends at an error of `exact` times this."""
    steps = 30
    """Loose powers move along curved valleys, which takes more steps than coefficients need."""
    refit_steps = 5
    """After a snap the other numbers start near their best values."""
    first_damping = 1e-3
    damping_factor = 8
    least_damping = 1e-13
    linear_damping = 1e-14
    retries = 5
    least_steps = 4
    hopeful_steps = 12
    least_gain = 0.1
    """These eight mean what they do in `seeding.tuning.Fitting`."""
    ridge = 1e-15
    """The damping of the outermost coefficients, which is just above rounding."""
    loose_share = 0.4
    """Powers are loosened only while they are at most this share of the spare rows."""
    most_loose = 64
    """No more powers than this are loosened, since a step's time grows with their square."""
    astray = 10.0
    """If a fit changes a coefficient's sign, or its size this much, the next starts anew."""
    loosening_gain = 4.0
    """A loosened fit is snapped only if it raises the log likelihood by half of this."""
    prior_spread = 2.0
    """Before the data, a power is known to about this much, and a coefficient to this many times
    its size. It keeps the numbers that the data do not fix from moving far."""
    power_floor = 1e-13
    """When powers are snapped the error counts as at least this. A column that is a product of
    others then leaves them free, in spite of the damping."""
    power_width = 4.0
    coefficient_width = 8.0
    """A number that is not simple is spread over this range, or over this many times its size."""
    stay_power = 2.0
    stay_coefficient = 0.0
    """What it costs for a number not to be simple. Few powers are not, and many coefficients."""
    zero_power = 2.0
    zero_term = 3.0
    """What is saved by a power or a coefficient of zero."""
    farthest = 3.7
    """No number is snapped by more standard errors than this, however simple the result."""
    few_rows = 8.0
    """With this many degrees of freedom that limit's square doubles, as Student's t has it."""
    forced_spread = 0.15
    """A power that must be simple is taken to be uncertain by this much, since a wrong formula's
    standard errors are far too small."""
    sure = 30.0
    """Log odds beyond this are not told apart."""
    linear_reach = 0.35
    """The others are refitted once snaps have moved numbers this far in all."""
    longest_step = 1.5
    """The others do not follow a snap that is longer than this, as a line would mislead them."""
    worst_loss = 5.0
    loss_each = 4.0
    """A round of snaps is undone if it loses more log likelihood than this much, and this much
    more for each snap."""
    tangent_ridge = 1e-13
    """Directions weaker than this are left out of a formula's tangent space."""


class Screening:
    """How additions to a formula are chosen. Kernels take this stage as an argument."""

    depth = 6
    """The most steps in a product. Fitting its powers takes it further."""
    width = 4
    leading = 2
    """The beam keeps `width` products of each depth, and tries atoms on the `leading` ones."""
    gain_weight = 25.0
    """A gain that is a fifth larger is worth about one more atom."""
    least_left = 1e-9
    novelty = 1e-11
    """Shares of an error or a length under these are lost in rounding."""
    least_gain = 5.0
    least_gain_per_row = 0.05
    """An addition is tried only if it should raise the log likelihood by one of these. The best of
    thousands gains about the first by chance."""
    products = 3
    arguments = 2
    shapes = 4
    """At each site this many products are added, shapes are looked up for this many, and this many
    shapes are tried."""
    children = 28
    """The most additions that are fitted for one parent."""
    narrow = 3
    """With no more columns than this, shapes are looked up for every column."""
    table_work = 1000
    """Tabulating the shapes of an argument takes about this much arithmetic for each row."""
    cached_numbers = 2**23
    """The values of shapes are kept for later parents, up to 64 MB."""
    comparable = 100.0
    """Two columns are added or subtracted only if their sizes are within this factor."""
    least_turn = 0.5
    most_turn = 100.0
    """A wave of frequency 1 is an atom only if its argument spans this many radians."""
    least_distinct = 12
    """A column with fewer values is put in no wave, which could pass through them anyhow."""
    far = 1e-3
    log_reach = 6.0
    """With an error over `far`, the logarithm of the target over the formula is screened too, cut
    off at `log_reach` so that rows near a zero do not rule it."""
    least_power = 0.4
    largest_power = 4.0
    """A new factor's power starts within these sizes, from where a fit can tell what it does."""
    wave_margin = 1.0
    """A wave is tried if chance would give its power in only about a third of all periodograms."""
    hints = 8
    """This many sums and products from earlier formulas are tried in a new one."""
    faint = 0.2
    """A power under this share of a product's largest is taken to be a fitting error."""
    most_cycles = 200
    cycles = 24
    finer = 3
    """A periodogram covers this many cycles, in steps of one over `finer`."""
    rows_per_cycle = 5
    """It covers fewer on few rows, so that each cycle is seen several times."""
    wave_arguments = 400
    waves = 2
    """Periodograms are taken along at most so many products, and so many waves are tried."""


class Searching:
    """How the search spends its effort."""

    rivals = 10
    """A formula is dropped once this many others are both cheaper and better."""
    useless = 5
    """A formula that is worse than a constant counts as having this many more rivals."""
    cost_per_rival = 10.0
    """As a parent, a formula ranks alike if it costs this much more or has one more rival."""
    child_slack = 4.0
    """A child is taken to cost this much less once it is snapped."""
    polishing = 8
    """An exact formula is reshaped up to this many times in search of a shorter one."""
    pairs = 4
    squares = 30
    """In each sum, this many pairs of terms are bracketed, and this many are tried as a square."""
    same_root = 0.01
    """Roots this close are one double root, which rounding splits by far more than other errors."""
    same_size = 0.05
    """Terms whose coefficients are this close in size may share one, and are bracketed first."""
    nearly_one = 1e-3
    """A fitted constant this close to 1 inside a logarithm is hardly there by chance."""
    most_opened = 10
    """Brackets are multiplied out only into this many terms."""
    starting_atoms = 4
    starting_gain = 0.15
    """The first products get up to this many atoms, each of which removes this share of the error
    in the logarithm."""
    new_optimum = 0.5
    """A formula is grown again if it is refitted to under this share of its error."""
    spellings = 3
    """This many ways to write one function are kept, since each has other neighbours."""
    thorough_parents = 4
    """Waves are sought along all products for this many parents, which are the simplest."""
    greedy_every = 3
    """One parent in this many is the best formula so far, so that long sums are soon complete."""
    greedy_cost = 70.0
    """That stops at this cost, past which the best formula is seldom on the way to a law."""
    implicit_after = 4
    implicit_jobs = 3
    implicit_error = 0.01
    """Once so many parents have found no exact formula, each of the next ones is followed by so
    many searches for a linear relation. Noise biases those, so the error must be small."""
    revisit_every = 5
    revisited = 3
    """One parent in five is one of the three simplest good formulas again."""
    progress = 2.0
    """The best formula has got clearly better if its description is this much shorter."""
    suspect_cost = 70.0
    """A formula this dear can agree with a smooth law to ten digits without being it."""
    short_limit = 30
    shortened = 3
    """Under a limit of fewer nodes than `short_limit`, the best formulas are often just too long.
    After each parent, this many of those are cut down."""
    room = 10
    """A formula has room to grow if it may have this many more nodes."""
    near = 1.05
    """A formula with at most this many times the best error may be the same law."""
    parent_seconds = 0.01
    child_seconds = 4e-4
    arithmetic_seconds = 6e-10
    """What a parent, a child and a unit of arithmetic on one row take on an ordinary processor."""


class Scatter:
    """How errors are taken to scale with the target."""

    tail = 0.05
    """The span of a target leaves out this share of the rows at each end."""
    options = ((0.5, 1.0), (0.1, 1.0), (0.01, 0.1))
    """The softnesses that are tried, each as a quantile of the sizes and a factor."""
    relative_cost = 3.0
    """Errors are taken to be absolute unless that is this many nats less likely."""


class Logarithm:
    """When the logarithm of a target is searched too."""

    least_miss = 0.2
    """It is if the median row is missed by more than this in the logarithm. Smaller factors are
    nearly as even as differences."""
    least_rows = 20
    """Fewer rows cannot tell one kind of scatter from another."""
    least_share = 0.98
    """This share of the targets must have one sign. The rest may be zeros, or codes like -999."""
    head_start = 1.0
    """If both searches find one formula, this lets the second win, which keeps the long tail."""
    per_node = 2.0
    """When the two answers are compared, each node costs this many nats, as a column does."""
    softness = 0.1
    """Errors are then relative down to this share of the smallest prediction, so on every row."""


class Stages:
    """How rows and effort are shared out. Seconds are those of `Search.work` at effort 1."""

    largest_offset = 1e7
    """A target that is this many times as large as its range is searched without its median."""
    first_rows = 256
    few_rows = 400
    """The first stage has this many rows, or all if there are no more than `few_rows`."""
    first_seconds = 3.0
    promising = 0.02
    promising_seconds = 3.0
    """The first stage gets this much more time if it is still gaining, with an error under that."""
    later = ((2048, 2.5, 0.4), (16384, 2.5, 0.1))
    """The rows, the seconds and the share of the patience of each later stage."""
    step_seconds = 1e-4
    """A parent takes about this long for each row, and is not begun without the time to end."""
    least_effort = 0.05
    """With less effort, formulas that move to other rows keep their powers."""
    usual_seconds = 4.0
    """A search that has taken this long is reported as half done."""
    carried = 24
    """This many formulas are fitted anew after a move to other rows, or fewer on many rows."""
    patience = 2.0
    patient_cost = 8.0
    """A stage ends once `patience` parents have brought nothing better, and more the dearer the
    best formula is: by the square of its cost over `patient_cost`."""
    exact_patience = 40
    """A dear exact formula is accepted once this many parents have brought no cheaper one."""
    narrow_span = 2.0
    wide_span = 1e4
    soft_share = 0.25
    hard_share = 0.02
    """Relative errors are tried if the target spans more than `narrow_span`. At first they are
    relative above the `soft_share` quantile of its sizes, since noise may rule the small ones. In a
    target that spans `wide_span`, they are relative above the `hard_share` quantile."""
    trial_parents = 3
    trial_seconds = 1.5
    """Each way to weigh the rows gets this many parents before one is chosen, within this time."""
    other_errors = 2.0
    """A search counts as this many nats worse if its weights do not suit its own residuals."""
    clean = 1e-5
    close = 2e-3
    long = 70.0
    """A target has little noise if the error is under `clean`, or under `close` while a formula
    that costs over `long` still pays for itself."""
    persistent_seconds = 22.0
    restart_seconds = 5.0
    """Such a target gets this much more time, in restarts of this length."""
    convincing = ((0.01, 60.0), (0.1, 35.0))
    """A formula is taken for the law if its error and cost are under one of these pairs."""
    lawless = ((0.03, 65.0), (0.25, 35.0))
    """A target has no short law if the best formula's error and cost are over one of these."""
    witnesses = 5
    """This many formulas name the rows that may be wild."""
    units_share = 0.5
    units_seconds = 5.0
    """The search among products without units gets this share of the effort, and at most so many
    seconds for each way to weigh the rows."""


class Implicit(Screening):
    """How linear relations are built. Kernels take this stage in place of `Screening`."""

    gain_weight = 8.0
    """Simple products are favoured, since the relation is only right if every one of them is."""
    steps = 14
    rows_per_part = 4
    """A relation gets at most this many products, and one for so many rows."""
    degree = 5
    most_parts = 60
    """First, all the products up to this degree are tried at once, as far as they are this few."""
    first_degree = 2
    """Those up to this degree are tried before any parent. Higher ones can imitate other laws."""
    idle = 0.3
    """A product is dropped if the error grows by less than this share without it."""
    exact = 1e-22
    heaviest = 30.0
    """No row counts for more than this many times the median one."""


class Sampling:
    """Which rows and columns of the caller's table are used."""

    rows = 32768
    """The later stages choose their rows among this many."""
    columns = 15
    """Laws have few columns, so a wider table is cut down to this many."""
    ranked_rows = 2048
    """Columns are chosen on this many rows."""
    collinear = 0.01
    """A column of which less than this is left beside the chosen ones is not worth choosing."""


class Finding:
    """How the search for laws and the evolutionary search are joined."""

    evolving = 1.5
    """The effort of the evolutionary search, which keeps the two within twelve seconds."""
    evolving_after_promise = 0.75
    """It gets less where the search for laws has had more."""
    relative_span = 1e3
    """With no law found, errors are relative only in a target that spans this much. Others are
    judged by their R²."""
    close = 0.1
    adopted = 5
    """Of the evolved models with an error under `close`, so many of the shortest may be a law."""
    many_rows = 2000
    short = 50.0
    """On this many rows, a close formula that costs less than `short` and has outlasted the evolved
    ones is the law. Whatever they still gain is a tiny share of the error."""
    slight = 0.002
    per_node = 0.5
    chance = 15.0
    """A law is kept in place of a longer model if it loses less than `slight` in R², or less than
    `per_node` in log likelihood for each node that it saves. It never loses more than `chance`."""
    optimism = 0.01
    """That holds unless fitting has flattered its R² by this much, where shrunken models gain."""
    head_start = 2.0
    """The best law wins unless another model has a log likelihood higher by half of this."""
    longer = 2
    plausible = 8.0
    """The front goes on for `longer` formulas past a law, if they are within so many nats of it."""
    better = 0.999
    """A longer formula is on the front only with under this share of the error."""
    wrong = 1.5
    """A formula with this many times the best error is not the law."""
    rounding = 1e-9
    """A normal form may change a model's values by this share of their range."""
