// Applies `core_models` of ga4flow.yaml. Dataform loads files by name, so this one sees all the others.
const { refsOf } = require("includes/core/reach");

const models = ga4.settings.core_models;
const { defaultSchema, assertionSchema } = dataform.projectConfig;

const nameOf = (action) => action.proto.target.name;
const isInOurDatasets = (action) => [defaultSchema, assertionSchema, ga4.reports].includes(action.proto.target.schema);
const isInFolder = (action, folders) => new RegExp(`^definitions/(${folders})/`).test(action.getFileName());
const hasSetting = (action) =>
  Object.hasOwn(models, nameOf(action)) && isInOurDatasets(action) && !isInFolder(action, "custom");
/** A step has no setting of its own, and is built only for the models that read it. */
const isStep = (action) =>
  !hasSetting(action) &&
  isInFolder(action, "staging|intraday") &&
  !action.proto.protected &&
  !/^(intraday_)?events$/.test(nameOf(action));

const reads = (reader, action) =>
  refsOf(reader).some(
    ({ name, schema }) => name === nameOf(action) && (!schema || schema === action.proto.target.schema),
  );
const readersOf = (action) => dataform.actions.filter((reader) => !reader.proto.disabled && reads(reader, action));

/** Whether a model stops with what it reads. Views and assertions have no history to lose, and null is "as far as possible". */
const goesAlong = (action) =>
  isStep(action) || (hasSetting(action) && (models[nameOf(action)] !== true || action.proto.type !== "incremental"));

const turnedOff = dataform.actions.filter((action) => hasSetting(action) && models[nameOf(action)] === false);

for (const source of turnedOff) {
  // Each action that needs the turned-off model, mapped to the action through which it does.
  const needs = new Map([[source, source]]);
  for (const action of needs.keys()) {
    for (const reader of readersOf(action)) if (!needs.has(reader)) needs.set(reader, action);
  }
  for (const [action, through] of needs) {
    if (goesAlong(action)) {
      action.disabled(true);
    } else {
      const [name, off] = [nameOf(action), nameOf(source)];
      const why = through === source ? "which is off" : `which needs ${off}`;
      const remedy = hasSetting(action)
        ? `Set core_models.${name} to false too`
        : `Change or disable ${action.getFileName()}`;
      dataform.compileError(
        `ga4flow.yaml: core_models.${off}: ${name} reads ${nameOf(through)}, ${why}. ${remedy}, or turn ${off} on.`,
        action.getFileName(),
      );
    }
  }
}

const steps = dataform.actions.filter(isStep);

/** Turns off the steps behind a model that is off, unless another model still reads them. */
function stopStepsOf(model) {
  for (const step of steps.filter((action) => reads(model, action))) {
    if (readersOf(step).length) continue;
    step.disabled(true);
    stopStepsOf(step);
  }
}
if (turnedOff.length)
  dataform.actions.filter((action) => hasSetting(action) && action.proto.disabled).forEach(stopStepsOf);
