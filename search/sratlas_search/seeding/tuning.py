"""The numbers that steer seeding, grouped by stage, each with its reason.

These are not public options. They were tuned on the problems in `benchmarks/problems.py`, so
run `benchmarks/first_seed.py` before and after changing one. Unless a number says otherwise, an
error is a mean squared error as a share of the target's variance.

Changing a number recompiles nothing, as long as other modules keep to two rules:

- They import this module whole, and never names from it. A compiled kernel is filed under a digest
  of every module that its own module imports names from.
- A kernel never reads this module, because numba would freeze the value into the cached code. It
  takes `records.for_kernel(stage)` as an argument instead.
"""


class Sampling:
    """Which rows and columns of the caller's data are used."""

    searched_rows = 1024
    """The search starts with at most this many rows, since more cost time and seldom change a form
    that fits well."""
    more_rows_after = 0.05
    """On noisy data it doubles its rows at each check after this much effort, by when the short
    models have been found."""
    more_rows_before = 0.3
    """It does so only while this much effort is left, which it takes to profit from them."""
    least_gain_from_rows = 1e-3
    """It does so while the best model's error times the charge for its size is above this, which is
    about what R² could gain."""
    least_growth = 1.25
    """The rows must grow by this factor, to repay refitting the models on them."""
    refitted_rows = 8192
    """The final fits use at most this many rows, which is enough to settle the constants."""
    least_rows_to_hold_out = 100
    """Data with fewer rows cannot spare any, so its models are only cross-validated."""
    runs = 25
    """The rows are cut into this many runs, and whole runs are held out, because rows that follow
    each other are often near copies."""
    held_out_every = 5
    """One run in this many is held out, which leaves the search most of the rows."""
    columns = 256
    """At most this many columns are searched, because a dictionary could not cover more."""
    block = 2**20
    """Columns are compared about this many numbers at a time, so that wide data is never copied."""
    probes = 64
    """This many points near the rows show whether a model swings where there is no data. They add
    little to the cost of evaluating it."""
    probe_step = 0.3
    """A probe lies this share of the difference between two rows away from a third row, so that it
    stays in the region where new rows are likely."""
    margin = 0.1
    """New rows may fall a little outside a column's range, so probes may lie outside it by this
    share of the range."""
    wide_gap = 0.08
    """A gap between a column's values is wide if it takes this share of their range. Narrower ones
    leave a model little room to invent anything."""


class Adopting:
    """Which of an atlas's own expressions, or of a caller's individuals, the search starts from."""

    taken = 100
    """At most this many of each kind are fitted, so that they cost about as much as one round."""
    screened = 2000
    """A choice of columns for an atlas's own expressions is judged on at most this many of them,
    because many choices are tried."""
    r2_digits = 12
    """Expressions whose R² agree to this many digits count as one, since they differ only by
    rounding."""
    longest = 500
    """An expression is left out if it has more nodes than this in the search's own operators, since
    it could not become a model that is short enough."""
    dismantled = 30
    """The subtrees of this many of the best individuals in a caller's population are tried too.
    They save what is good in individuals that are too long, or that have other operators."""
    subtrees = 5000
    """At most this many of those subtrees are scored, which bounds the time on bloated trees."""
    longest_expansion = 2000
    """A protected operator that must be spelt out with conditions repeats its arguments, so nested
    ones double in size. Past this many nodes they are written by name instead."""
    largest_power = 8
    """A whole power up to this one becomes a product. A larger one would make too many nodes, and
    becomes the exponential of a logarithm."""


class Drawing:
    """How a round's dictionary is drawn from the library."""

    references = 4
    """Without an atlas, the library's terms have at most this many references to variables, as
    those of the default atlas do."""
    numbers = 600_000
    """A dictionary holds about this many outputs, so that it stays in the processor's cache."""
    overhead_rows = 200
    """Drawing an entry costs as much as this many more rows would, which limits the size of a
    dictionary on data with few rows."""
    first_round = 3
    """The first dictionary is this many times as large, because all later models grow from it."""
    shares = (0.2, 0.35, 0.3, 0.15)
    """These shares go to terms with 1, 2, 3, and 4 or more references to variables. Without them,
    the long terms would crowd out the short ones by their sheer number."""
    complexity_odds = 5.0
    """Each function, sum or division makes a term this many times less likely, because simple
    terms are the ones that usually help."""
    spare_columns = 8
    """Terms over several variables are drawn more often when they have more columns to lie on, but
    only up to this many, so that they never take the whole dictionary."""
    scaling_chances = (0.15, 0.2, 0.2, 0.45)
    """An entry takes its columns as they are, scaled, centred or shifted with these chances. Shifts
    get the most because they have the most variety."""
    lift_chance = 0.6
    """This share of divisors get a constant added, which keeps many of them away from zero."""
    lift_range = (0.5, 2)
    """That constant lies in this range, since the scaled columns are about 1 in size."""
    scalings = 600
    """A dictionary has about this many scaled copies of columns in all, so that making them costs
    little beside evaluating the entries."""
    scalings_per_column = (8, 64)
    """Each column has at least the first number of copies, to have some of every kind. More than
    the second would add nothing that fitting does not find."""
    least_spread = 100
    """A column's spread counts as at least its range over this number, so that an outlier is not
    scaled to an overflow."""
    shifted_log_scales = (-1, 2.3)
    """A shifted column's standard deviation has its logarithm in this range, which takes a sine
    from nearly straight to several periods."""
    one_sided_every = 3
    """One in this many shifted copies lies wholly on one side of zero, for the sake of logarithms
    and divisors."""
    one_sided_log_gaps = (-4, 0)
    """Its gap from zero, as a share of its range, has its logarithm in this range. That takes a
    logarithm from sharply bent to nearly straight."""
    one_sided_shrink = 3
    """Such a copy is made this many times smaller, since it is not centred."""
    scaled_log_peaks = (0, 2)
    """A scaled column's largest magnitude has its logarithm in this range, where an exponential or
    a sine bends visibly."""
    centred_log_scales = (-1, 0.7)
    """A centred column's standard deviation has its logarithm in this range, which suits bumps such
    as `exp(-x*x)`."""
    least_variation = 1e-9
    """An entry whose standard deviation is under this share of its mean is only rounding error."""
    largest_deviation = 1e150
    """An entry with a larger standard deviation would overflow when it is squared."""
    spike_share = 0.7
    """An entry with more than this share of its variance in one row could only fit that row."""
    least_spike = 12
    """A row is no spike while its squared standard score is under this number, so that data with
    very few rows keeps its entries."""


class Screening:
    """How the gain from each dictionary entry at each site of a model is estimated."""

    ridge = 1e-5
    """Directions weaker than this are ignored, because the dictionary is in single precision."""
    block = 64
    """This many entries are screened at a time, so that their dot products stay in the cache."""
    length_bands = (2, 5, 9, 14)
    """Entries compete within the bands of length that end at these numbers of nodes, so that short
    ones are tried even when long ones promise more."""
    full_sites = 6
    """Besides the outermost sum, this many random sites are screened with the whole dictionary. The
    others get only its shortest band, so that long models stay affordable."""
    joining_nodes = 6
    """Children are tried in order of gain per node. An entry counts as this many nodes longer, for
    the operators and constants that join it to the model."""
    largest_gain = 0.999
    """A promised gain counts as at most this share of the error, since the estimate is only
    linear."""


class Moving:
    """How large the moves from a model are, and how often each kind is chosen."""

    guarded_reach = 0.7
    """A term added to a sum that must not reach zero starts at no more than this share of the sum's
    distance from zero."""
    added_reach = 2
    """A term added to any other sum starts at no more than this many times the sum's range, beyond
    which the screening's linear estimate means little."""
    factor_reach = 3.0
    """In a new factor `1 + u`, u starts no larger than this, which lets the factor change sign."""
    exponent_reach = 2.0
    """In a new factor `exp(u)`, u starts no larger than this, so that no row dominates the fit."""
    divisor_reach = 0.7
    """In a new factor `1/(1 - u)`, u starts no larger than this, which keeps the pole away."""
    free_bias = 1e-3
    """A bias of exactly 0 is not fitted, so a new one with no natural size starts at this value."""
    nudge = 0.01
    """Any other new bias starts at this share of the values that it is added to, so that the child
    starts out nearly as good as its parent."""
    freed_coefficient = 1.001
    """A coefficient of exactly 1 is not fitted, so it is freed by moving it to this value."""
    shifted_coefficient = 1 + 1e-9
    """A factor that gets a shift gets this coefficient, which is free and changes nothing yet."""
    near_one = 0.03
    """A coefficient this close to 1 may be fixed at 1, which saves two nodes."""
    least_bend = 0.4
    """A new function starts out used over a random share of its nearly straight stretch. The share
    is at least this, because the fit has no slope to follow without a bend."""
    largest_argument = 30
    """A function that replaces another keeps its argument only if that is smaller than this, since
    an exponential would overflow and a sine would be noise."""
    whole_model_weight = 3
    """Putting a function around the whole model is this many times as likely as around one part,
    because many laws have such a function."""
    shift_weight = 3
    """Shifting a factor is this many times as likely as that, since it cheaply adds a term."""
    bias_weight = 4
    """Giving an inner sum a bias is this many times as likely, since it costs only two nodes."""
    freeing_weight = 6
    """Freeing the coefficients is this many times as likely, since no other move undoes fixing
    them."""


class Breeding:
    """How many children a parent has, and how long they may be."""

    grown = 24
    """This many children get a new library term. They get the most places, as screening has
    already shown that they help."""
    tries_per_grown = 3
    """For each of those, at most this many are made, since some break the limits on size."""
    bent = 8
    """This many children get a new function or constant. They are chosen blindly, so few help."""
    pruned = 8
    """This many children lose a part, which keeps the short models improving too."""
    pruned_when_full = 24
    """A parent that is exact or has no room to grow has this many pruned children instead."""
    least_room = 3
    """A parent has no room if it is within this many nodes of the caller's limit, since few terms
    would fit."""
    spare_nodes = 6
    """A model may pass the caller's limit by this many nodes, so that it can swap a part by growing
    first and being pruned later."""
    longest = 200
    """The caller's limit counts as at most this many nodes, as longer models are slow to fit."""
    shake_chance = 0.6
    """A parent that has been bred before first loses some parts with this chance, which lets it
    leave a local optimum."""
    shaken_parts = (1, 3)
    """It loses a number of parts in this range, so that most of it survives."""
    steps = 30
    """A child gets at most this many fitting steps. If it needs more, it gets them as a parent."""


class Fitting:
    """How constants are fitted by Levenberg-Marquardt. Kernels take this stage as an argument."""

    exact = 1e-18
    """An error under this is an exact fit: the model matches the target to nine digits."""
    polished = 1e-8
    """Fitting goes on down to this share of `exact`, so that round constants come out round."""
    first_damping = 1e-3
    """The damping starts at Marquardt's usual value."""
    damping_factor = 8
    """The damping grows by this factor after a failed step and shrinks by it after a good one, so a
    few steps span its useful range."""
    least_damping = 1e-13
    """The damping stays above this, because some constants only repeat others."""
    linear_damping = 1e-14
    """The outermost coefficients get only this damping, enough to survive terms that are equal."""
    retries = 5
    """A fit ends after this many failed steps in a row, by when the steps are very short."""
    least_steps = 3
    """A fit is not given up before this many steps, because the first ones are often slow."""
    hopeful_steps = 6
    """A child is given up if this many more steps at its present pace would not beat the incumbent
    of its length. That leaves the time to the children that can win."""
    least_gain = 0.1
    """A fit has converged when a step lowers the log error by less than this over the number of
    rows, which is far less than a node is charged."""
    largest_term_variance = 1e5
    """A model is rejected if one term has more than this many times the target's variance. Terms
    that cancel so closely break under crossover and in single precision."""


class Validating:
    """How a model's error on new rows is estimated. Kernels take this stage as an argument."""

    ridge = 1e-11
    """Directions weaker than this add no leverage, because their constants only repeat others."""
    least_freedom = 1e-4
    """One minus a leverage counts as at least this, so that no left-out error is infinite."""
    largest_mean_leverage = 0.75
    """A model with more constants than this share of the rows is rejected, since it nearly
    interpolates them."""
    runs = 6
    """The rows are also left out in this many runs. Each is long enough to hold a whole batch of
    related rows, and leaves most of the data to fit on."""
    largest_run_ratio = 30.0
    """The error by runs counts as at most this many times the error by rows, because on sorted data
    it measures extrapolation."""
    largest_probe_leverage = 30.0
    """One probe's leverage counts as at most this, so that it cannot condemn a model alone. An
    undefined value at a probe counts as the same."""
    free_swing = 0.05
    """Inside a wide gap between a column's values, a model may pass its values at both ends by this
    share of the target's standard deviation, as a smooth peak does. The rest counts as error."""
    largest_swing_factor = 30.0
    """That adds at most this many times the model's error, so that an exact fit still wins."""
    fragile_rows = 8
    """A model that is undefined just outside the data has its error raised by this many rows'
    worth, so that it gives way to any model that is nearly as good."""
    fragile_factor = 1e4
    """Its error is also raised by this many times itself, because nearly exact models differ by
    orders of magnitude."""
    largest_fragile_charge = 1e-4
    """That second charge is at most this, so that it does not affect models of noisy data."""


class Rating:
    """How a model's error is weighed against its size."""

    coarse_error = 1e-7
    """Errors under this are approximations that no measurement could tell apart."""
    coarse_weight = 0.7
    """This share of the loss stops falling at `coarse_error`, so that further digits are worth
    fewer nodes."""
    fine_weight = 0.3
    """The rest of the loss falls until the fit is exact, so that the true formula still wins."""
    node_charge = 3.0
    """A node must lower the loss by this over the number of rows, much as in the Bayesian
    information criterion."""
    least_node_charge = 1e-3
    """A node must lower the loss by this as well, so that models of many rows do not bloat."""


class Searching:
    """Which models are kept and bred, and when the search ends."""

    parents = 8
    """A round breeds this many parents, which share the cost of drawing its dictionary."""
    kept_per_length = 300
    """Only this many of the best models of each length are kept, which bounds time and memory."""
    slack = 1.25
    """A length may have this many times as many before the pool is trimmed, which saves time."""
    eligible = 256
    """A parent is one of this many best models within its length. Others would hardly ever win."""
    error_digits = 3
    """Models of one length count as the same if their log errors agree to this many decimals,
    because one model can be written in many ways."""
    relevant_models = 20
    """The columns in this many of the best models are drawn more often, since a column that helps
    once often helps again."""
    parent_margin = 10
    """A parent has at most this many nodes more than the best model, as longer ones overfit."""
    length_exponent = 0.6
    """The parents' lengths are spread as even shares raised to this power, which favours the long
    models that have more ways to improve."""
    turn_penalty = 1.5
    """Each turn as a parent adds this to a model's log rank, so that others get their turns."""
    rank_noise = 0.5
    """Random noise of this size is added to the log ranks, so that runners-up are tried too."""
    patience = 3
    """The search ends after this many rounds in which an exact fit was not shortened."""
    few_rows, noisy_error = 200, 0.03
    """On fewer rows than this with a larger error than this, a long search only fits the noise. So
    a search for finalists ends there once it has stalled."""
    least_share, stalled_share = 0.2, 0.6
    """It has stalled when it has spent the first share of its effort, and its best model is older
    than the second share of that."""
    least_improvement = 1e-3
    """A round has shortened it if the penalised loss fell by this, the least that a node costs."""


class Laws:
    """How the search for laws is used."""

    seconds = 3.0
    """An effort of 1 takes as long as this much of `laws.search.Search.work`."""
    share = 1 / 3
    low_effort = 0.25
    """The search for laws takes at most `share` of the effort above `low_effort`. Below that it
    only fits its first formulas, since the few parents that it could afford would seldom pay."""
    effort = 0.3
    """Its own effort is this many times seeding's, so that its first stage gets most of that."""
    least_spent = 0.045
    """It counts as taking at least this effort, which also pays for judging the best models."""
    least_left = 0.6
    """Its last step can overrun, but the evolutionary search keeps this share of the effort."""
    dearest = 50.0
    """Formulas that cost more are approximations, which would only lead the evolution astray."""
    after_exact = 0.25
    """With an exact law in hand, this share of the remaining effort is enough for other seeds."""
    close = 0.1
    """The best model is put in the laws' normal form only if its error is under this."""
    boxes = 512
    """A law leads only if it is proven continuous within this many boxes."""
    few_rows = 30
    """On no more rows than this, a closer fit is no evidence against a law."""
    most_rows = 8192
    node_cost = 1.0
    head_start = 2.0
    """On more, counting up to `most_rows`, a model must gain `head_start` in log likelihood over
    the law, and `node_cost` for each extra node."""


class Checking:
    """How the search watches for wild rows."""

    first = 0.02
    """The residuals are first checked after this much effort, by when a rough model exists."""
    growth = 3
    """Each later check comes after this many times the effort so far, so checks cost little."""
    trimmed = 0.05
    """The model that is checked is the best without this share of its worst rows. A spike that
    follows a wild row gains nothing by that measure."""
    refits, steps = 2, 3
    """Wild rows drag a model away from the others, so it is first refitted without its worst rows.
    That is done this many times, in this many steps each."""
    least_share = 0.45
    """It is done only while those rows hold this share of the error. Normal noise gives 0.28."""
    carried = 300
    """When the rows change, this many models are refitted, and the search goes on from them. That
    costs about as much as a round."""


class Work:
    """What each step costs, in about nanoseconds on one core.

    The search counts its work and never reads a clock, so that the same call gives the same seeds.
    """

    budget = 5e9
    """An effort of 1 allows this much work, which is small beside a typical run of an engine."""
    per_drawn_output = 15
    """Evaluating one dictionary entry on one row takes this long."""
    overhead_rows = 100
    """Drawing or screening an entry has a fixed cost, equal to that of this many rows."""
    per_survey = 1e5
    """Screening a model and listing its moves takes this long in Python."""
    per_screened_product = 0.03
    """One multiplication in the screening's dot products takes this long."""
    overhead_sites = 4
    """Screening takes about one dot product for each site of the model, and this many more."""
    per_child = 4e4
    """Making and rating a child takes this long in Python."""
    per_form = 3e4
    """Each sum in the child adds this much to that."""
    checking_passes = 3
    """Checking and cross-validating a model cost as much as this many passes over the rows."""
    pass_overhead_rows = 64
    """A pass has a fixed cost, equal to that of this many rows."""
    products_per_constant = 24
    """A pass takes a nanosecond for each row and constant. The normal equations add as much for
    every this many pairs of constants."""


class Choosing:
    """How the seeds are chosen from the models that the search kept."""

    finalists = 80
    """This many models are refitted and judged for first place, about two of each length."""
    refitting_steps = 10
    """They get this many steps, which is enough because they start close to their optimum."""
    held_out_weight = 1.5
    """A held-out row counts this many times as much as another, as the search never saw it."""
    largest_held_out_share = 0.7
    """The held-out rows decide at most this share of a rating, since they ignore the probes."""
    largest_error = 1e30
    """An error on the held-out rows counts as at most this, as does an undefined one."""
    rejected_rival = 3.0
    """A rival that the search would have rejected, as for a pole, has its error multiplied by this.
    So it wins only if it is plainly the law."""
    same_r2 = 1e-11
    """Seeds whose R² are this close are taken to have the same outputs."""
    crowd = 3000
    """A larger population takes most of the models that there are, so they are not compared. They
    are also written in a quicker way, which may spend a few more nodes."""
    batch = 1000
    """At most this many seeds are chosen at a time, which bounds the distances to compute."""
    spare_seeds = 8
    """A batch takes this many more than are missing, since some will be dropped."""
    offers_per_seed = 3
    """This many models are offered for each further seed, so that there is a choice."""
    spare_offers = 100
    """This many more are offered in any case, so that small populations are varied too."""
    barren_batches = 3
    """The supply of models counts as spent after this many batches in a row add no seed."""
    barren_growth = 4
    """After each such batch the next is this many times as large, to get past the duplicates."""
    fit_weight = 0.5
    """The gap between the best and the worst offer is worth this much tree distance, out of a
    largest distance of 1, so that variety counts for more than fit."""
    noise = 0.03
    """Random noise of this size is added to the offers' priorities, which breaks near ties."""
    single_terms_drawn = 1000
    """When the search's models run out, this many library terms are drawn at a time."""
    single_terms_kept = 500
    """This many of them are offered: the better half."""
    single_term_rows = 256
    """They are compared on at most this many rows, which is enough to tell the better half."""
    draws_at_once = 16
    """For a large population, at most this many draws are shared among the threads at a time."""


class Blending:
    """How the best models are blended with a line, when the best of them is in doubt."""

    doubt = 2.0
    """A model that a search chose may do worse than it seems, by about this many times its error
    times the charge for its size. Half or twice this number works as well."""
    least_doubt = 3e-3
    """Models are blended only if that is more than this. Otherwise R² has too little to gain, and a
    plain least-squares fit is easier to interpret."""
    line_doubt = 0.2
    """No search chose the line, so it has only this share of that doubt."""
    least_line_doubt = 0.1
    """A line that beats the models still has this share, which leaves them a tenth of the blend."""
    largest_dependence = 10.0
    """At most this many rows count as one, since on sorted data any misfit looks the same."""
    remaining_doubt = 0.5
    """This share of the doubt is left after averaging, and is added to the expected error."""
    temperature = 20.0
    """A model's share of the average falls by a factor of e when its squared errors add up to this
    many more rows' worth. Bayes would say 2, but none of the models is the true one."""
    reach = 0.3
    """In the average, a model may pass the range of the targets by this share of that range."""
    points = 400
    """The blend is computed on at most this many rows, and on this many points near them."""
    step = 0.3
    """Such a point lies this share of the difference between two rows away from a third row."""
    margin = 0.1
    """It may lie outside a column's range by this share of the range."""
    largest_distance = 100.0
    """One point adds at most this squared distance from the blend, as does an undefined value."""
    followers = 20
    """This many of the best models are refitted to follow the blend."""
    extended = 3
    """This many of them are also tried with a sparse line added."""
    charged = 0.01
    """The blend has almost no noise to overfit, so only this share of the charge for size applies.
    That keeps out the terms that would gain nothing visible."""
    shrinking_charge = 0.1
    """A shrunken model must beat a plain one by this over the number of rows."""
    selected_columns = 24
    """A sparse line has at most this many columns, which is what 50 nodes hold in any engine."""
    least_novelty = 1e-8
    """A column is not selected if less than this share of its variance is new to the line."""
    log_ridges = (-6, 0.5)
    """The ridge penalties span these powers of ten, from no shrinkage to keeping a quarter."""
    ridges = 27
    """There are this many of them, which is four for each power of ten."""


class Writing:
    """How models are written as trees."""

    largest_folded_bias = 30.0
    """An exponential's bias up to this size moves into its coefficient, which saves two nodes. A
    larger one would give a coefficient that single precision handles badly."""
    rounding_error = 1e-11
    """A constant this close to 0 or 1 is written as exactly that, since the rest is rounding."""
    digits = (12, 14)
    """Constants are rounded to the first of these numbers of digits that does no harm. Twelve hide
    a fit's last errors, so that an exact fit shows its round numbers."""
    unnoticed = 1e-9
    """Rounding may move a model's outputs by this share of the target's standard deviation, which
    leaves an exact fit exact."""
    last_place_units = 4
    """It may also move them by this many units in their last place, because outputs far from 0
    carry that much error whatever the digits."""
    checked_rows = 64
    """A rounding is checked on this many rows. It moves all outputs alike, so a few are enough."""
    finished_together = (16, 250)
    """A thread refits and writes a number of models in this range at a time. More spread the cost
    of calling the kernels, and fewer share the work more evenly."""
    outputs_at_once = 2**23
    """At most this many outputs are held while seeds are checked on all rows, which is 64 MB."""


class Surveying:
    """How the models that the search met are gathered for the atlas of a table."""

    seeds = (30, 500)
    """The number of seeds among them is in this range. The first number leaves room for the front,
    and the second is what `seed_population` gives by default."""
    seed_outputs = 1_000_000
    """Within that range, the seeds have about this many outputs on all the rows, so that a long
    table takes little more time than a short one."""
    max_length = 50
    """The search has this limit on length, which is that call's default too."""
    error_digits = 6
    """Models count as the same if their log errors agree to this many decimals. Different models
    seldom agree so closely, even among tens of thousands."""
    quality_bands = 20
    """If there are too many models, each length and each of this many bands of R² gets its turn, so
    that the rare poor models are not lost among the many good ones."""
    digits = (6, 12)
    """The other models' constants are rounded to the first of these numbers of digits that does no
    harm, which keeps their texts short."""
    unnoticed = 1e-3
    """Rounding may move their outputs by this share of the target's standard deviation, which
    changes no correlation that matters on a map."""
    checked_rows = 128
    """Their trees are checked on about this many rows, which is enough to catch a wrong one."""
    slack = 0.01
    """A tree's error may exceed its fit's by this much, which covers the rounding."""
