// How far from an exported day a model's rows can change: its own reach, plus the furthest reach
// of the models that it refs.
//
// Dataform compiles actions in file order, so an upstream may not have been compiled yet. Its
// query is therefore evaluated here with a stand-in context, which notes the refs and the reach.
const scope = require("includes/core/scope");

const NONE = { back: 0, forward: 0 };
const OTHER_METHODS = ["self", "name", "schema", "database", "when", "dependencies", "tags"];
const knownLineages = new Map();
const knownRefs = new Map();

function refTarget(args) {
  const [last, schema] = args.flat().reverse();
  return typeof last === "string" ? { name: last, schema } : last;
}

/** Evaluates an action's SQL with a stand-in context, and returns its refs and its own reach. */
function inspect(action) {
  const found = { refs: [...(action.proto.dependencyTargets || [])], reach: NONE };
  const note = (...args) => {
    found.refs.push(refTarget(args));
    return "";
  };
  const context = {
    ...Object.fromEntries(OTHER_METHODS.map((name) => [name, () => ""])),
    ref: note,
    resolve: note,
    incremental: () => true,
    declareReach: (reach) => {
      found.reach = furthest([found.reach, reach]);
      found.ignoring ??= reach.ignoring;
    },
  };
  const parts = [
    action.contextableQuery,
    action.contextableQueries,
    action.contextablePreOps,
    action.contextablePostOps,
  ];
  try {
    for (const part of parts.flat(2)) if (typeof part === "function") part(context);
  } catch (error) {
    throw new Error(`${action.getFileName()}: ${error.message}`);
  }
  return found;
}

/** The targets that an action reads. If it does not compile, Dataform will say so itself. */
function refsOf(action) {
  if (!knownRefs.has(action)) {
    try {
      knownRefs.set(action, inspect(action).refs);
    } catch {
      knownRefs.set(action, []);
    }
  }
  return knownRefs.get(action);
}

function furthest(reaches) {
  return {
    back: Math.max(0, ...reaches.map((reach) => reach.back)),
    forward: Math.max(0, ...reaches.map((reach) => reach.forward)),
  };
}

function actionsNamed(name) {
  return dataform.actions.filter((action) => action.proto.target.name === name);
}

function keepsHistory(action) {
  return action.proto.type === "incremental";
}

/**
 * Returns a model's total reach, and whether it reads only the run's shard.
 * Where datasets share a model's name, the furthest reach serves them all.
 */
function lineage(name) {
  if (!knownLineages.has(name)) {
    knownLineages.set(name, { ...NONE, readsShard: false }); // ends a cycle, which Dataform reports
    const each = actionsNamed(name)
      .map(inspect)
      .map(({ refs, reach, ignoring }) => {
        const upstream = inherited(refs, ignoring);
        return {
          back: upstream.back + reach.back,
          forward: upstream.forward + reach.forward,
          readsShard: refs.some((ref) => isJustTheShard(ref.name)),
        };
      });
    knownLineages.set(name, { ...furthest(each), readsShard: each.some((one) => one.readsShard) });
  }
  return knownLineages.get(name);
}

/** The reach that a model has from its refs. An ignored one passes on only what it inherits itself. */
function inherited(refs, ignoring = []) {
  return furthest(
    refs.map(({ name }) =>
      ignoring.includes(name) ? inherited(actionsNamed(name).flatMap(refsOf), ignoring) : lineage(name),
    ),
  );
}

/** Tells whether a ref holds only the days of GA4_TABLE. */
function isJustTheShard(name) {
  if (name === scope.table) return name !== "events_*";
  return lineage(name).readsShard && !actionsNamed(name).some(keepsHistory);
}

/** Declares the reach of the action that `ctx` compiles, and returns its total. */
function declareReach(ctx, reach) {
  if (ctx.declareReach) {
    ctx.declareReach(reach);
    return NONE;
  }
  const { tablePrefix } = dataform.projectConfig;
  const name = ctx.name().slice(tablePrefix ? tablePrefix.length + 1 : 0);
  const total = lineage(name);
  if (ctx.incremental?.()) {
    for (const action of actionsNamed(name).filter(keepsHistory)) refuseLossyModel(action, total);
  }
  return total;
}

/** Throws if an incremental model would lose or double rows when it replaces its days. */
function refuseLossyModel(action, total) {
  if (total.readsShard && (total.back || total.forward)) {
    throw new Error(
      "It would replace the days around an export, but GA4_TABLE holds only that export's rows. " +
        'Read ref("events") instead.',
    );
  }
  const replaces = [action.contextablePreOps, action.contextablePostOps].every((ops) => ops.flat().length);
  if (!replaces && !(action.proto.uniqueKey || []).length) {
    throw new Error(
      "It would add the changed days again without deleting them. " +
        // biome-ignore lint/suspicious/noTemplateCurlyInString: the message quotes sqlx.
        "Add pre_operations { ${days.begin} } and post_operations { ${days.commit} }.",
    );
  }
}

/** Another model's whole query, with some refs replaced, so that its logic is written once. */
function sqlOf(ctx, name, refs, extras = {}) {
  const [model] = actionsNamed(name);
  if (!model) return `SELECT * FROM ${ctx.ref(name)}`; // which Dataform reports as missing
  return model.contextableQuery({
    ...Object.fromEntries(OTHER_METHODS.map((method) => [method, () => ""])),
    ref: (wanted) => refs[wanted] || ctx.ref(wanted),
    resolve: () => "",
    incremental: () => false,
    declareReach: () => {},
    ...extras,
  });
}

module.exports = { declareReach, refsOf, sqlOf };
