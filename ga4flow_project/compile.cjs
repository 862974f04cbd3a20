// Compiles Dataform projects with the real @dataform/core: one JSON request per line of input,
// and one answer for each. It stays alive because start-up is most of a compile's time.
const path = require("node:path");
const readline = require("node:readline");
const v8 = require("node:v8");
const vm = require("node:vm");
const { Request, Response, coreOf, ours } = require("./compile_core.cjs");
const { ROOT, framesOf, scriptOf, sourcesOf } = require("./compile_sources.cjs");

// Hosted Dataform allows a compilation 30 seconds.
const PROJECT_SECONDS = 30;
const FILE_SECONDS = 5;
// Timing each file takes a thread for each, so only a compilation that outlasts this is done so.
const USUAL_SECONDS = 2;
// BigQuery's limit on the text of a query.
const MOST_CHARACTERS = 1024000;
const LONG_TEXT = 1000;
// Core 2 took these in dataform.json, and none of them changes a query.
const RETIRED_KEYS = ["concurrentQueryLimit", "gcloudProjectId", "idempotentActionRetries", "useRunCache"];
const SQL_KEYS = [
  "query",
  "queries",
  "preOps",
  "postOps",
  "incrementalQuery",
  "incrementalPreOps",
  "incrementalPostOps",
];

const callWork = new vm.Script("__work()");
const setUp = new vm.Script(`(now) => {
  globalThis.global = globalThis;
  Error.stackTraceLimit = 50;
  if (now) {
    const Real = Date;
    Real.now = () => now;
    globalThis.Date = new Proxy(Real, {
      construct: (target, args, self) => Reflect.construct(target, args.length ? args : [now], self),
      apply: () => String(new Real(now)),
    });
  }
  return () => ({ exports: {} });
}`);

/** A misspelt helper would be undefined, which core takes for a setting that was left out. */
const refusingOthers = (helpers) =>
  new Proxy(helpers, {
    get(target, name) {
      if (typeof name !== "string" || name in target || name === "toJSON") return target[name];
      throw new Error(`There is no ga4.${name}. Use one of: ${Object.keys(target).join(", ")}.`);
    },
  });

/** Unless it `timesEachFile`, it gives up after USUAL_SECONDS and returns nothing. */
function compile(request, timesEachFile) {
  // V8's optimised code dies with its context, so a usual compilation is over before that work pays.
  v8.setFlagsFromString(timesEachFile ? "--opt" : "--no-opt");
  const { texts, find } = sourcesOf(request);
  const core = request.isWholeFolder ? coreOf(request.folder) : ours;
  // A new context each time, since core and the includes keep state in globals.
  // A contextified one, the only kind before Node.js 20.18, is slow at each use of a global such as Object.
  const context = vm.createContext(vm.constants?.DONT_CONTEXTIFY ?? {}, { microtaskMode: "afterEvaluate" });
  const newModule = setUp.runInContext(context)(request.now);
  const loaded = new Map();
  const busy = [];
  let refusal;
  let isSlow = false;

  function limited(seconds, work, refuse) {
    context.__work = work;
    try {
      return callWork.runInContext(context, { timeout: seconds * 1000, displayErrors: false });
    } catch (error) {
      if (error?.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") {
        isSlow = true;
        refusal ??= refuse();
      }
      throw error;
    }
  }

  /** Does one file's work. After one has run out of time, the others are not waited for. */
  function within(name, work) {
    if (refusal) throw new Error(refusal.message);
    const depth = busy.push(name);
    const message = `Its JavaScript ran for over ${FILE_SECONDS} seconds. Look for a loop that never ends.`;
    try {
      if (depth > 1 || !timesEachFile) return work();
      return limited(FILE_SECONDS, work, () => ({ fileName: busy.at(-1), message }));
    } finally {
      busy.length = depth - 1;
    }
  }

  function evaluate(name, script) {
    if (!loaded.has(name)) {
      const module = newModule();
      loaded.set(name, module);
      try {
        script()
          .runInContext(context)
          .call(module.exports, module.exports, requireFrom(path.posix.dirname(name)), module);
        if (name === "includes/ga4.js" && !request.isWholeFolder) module.exports = refusingOthers(module.exports);
      } catch (error) {
        loaded.delete(name);
        throw error;
      }
    }
    return loaded.get(name).exports;
  }

  function requireFrom(folder) {
    // A model's `js` block runs again, with its requires, for each piece of its SQL.
    const names = new Map();
    return (wanted) => {
      if (wanted === "@dataform/core") return evaluate(wanted, () => core.script);
      if (wanted === "path") return path;
      if (!names.get(wanted)) names.set(wanted, find(wanted, folder));
      const name = names.get(wanted);
      if (!name) throw Object.assign(new Error(`Cannot find module '${wanted}'`), { code: "MODULE_NOT_FOUND" });
      if (loaded.has(name)) return loaded.get(name).exports;
      return within(name, () => evaluate(name, () => scriptOf(core, name, texts.get(name))));
    };
  }

  const compileConfig = {
    projectDir: ROOT,
    filePaths: Object.keys(request.files).map(path.normalize),
    projectConfigOverride: request.overrides,
  };
  const encoded = Request.encode(Request.fromObject({ compile: { compileConfig } })).finish();
  let pinnedCoreVersion;
  let response;

  function run() {
    const load = requireFrom(".");
    const { main, session } = load("@dataform/core");
    const settings = ["workflow_settings.yaml", "dataform.json"].filter((name) => texts.has(name));
    for (const name of settings) {
      try {
        context[name.endsWith(".json") ? "dataformJson" : "workflowSettingsYaml"] = load(name);
      } catch (error) {
        refusal ??= { fileName: name, message: error.message.replace(path.join(ROOT, name), "It") };
      }
    }
    // Core refuses a project that pins another version of it. The caller says so instead.
    const pinned = context.workflowSettingsYaml?.asJson;
    pinnedCoreVersion = pinned?.dataformCoreVersion;
    delete pinned?.dataformCoreVersion;
    if (request.isWholeFolder && !core.isVersion2) for (const key of RETIRED_KEYS) delete context.dataformJson?.[key];

    // A model's query is evaluated here, long after its file was loaded.
    const compileAll = session.compile;
    session.compile = () => {
      for (const action of session.actions) {
        const compileOne = action.compile.bind(action);
        const { fileName } = action.proto;
        const isWanted = !request.only || request.only.includes(fileName);
        action.compile = () => (isWanted ? within(fileName, compileOne) : action.proto);
        // Core would fail on it at the very end, with no word of the file.
        if (action.proto.tags?.some((tag) => typeof tag !== "string")) {
          const message = 'The value for "tags" holds something other than text, such as a misspelt variable';
          refusal ??= { fileName, message };
        }
      }
      const compile = { compiledGraph: compileAll.call(session) };
      // Core would encode it byte by byte, which is a quarter of the work, so it is left an empty graph.
      // It gets the real one if a value has the wrong type, since it decides what becomes of that.
      if (core === ours && !Response.verify({ compile })) response = { compile };
      return response ? {} : compile.compiledGraph;
    };
    try {
      return main(Buffer.from(encoded).toString("base64"));
    } catch (error) {
      if (/settings|Dataform json/i.test(error.message)) refusal ??= { fileName: settings[0], message: error.message };
      throw error;
    }
  }

  let answer;
  try {
    const message = `The project took over ${PROJECT_SECONDS} seconds to compile, which is Dataform's limit.`;
    answer = limited(timesEachFile ? PROJECT_SECONDS : USUAL_SECONDS, run, () => ({ message }));
  } catch (error) {
    refusal ??= { message: String(error?.message ?? error) };
  }
  if (isSlow && !timesEachFile) return undefined;
  if (refusal) return refused(refusal);
  response ??= Response.decode(Buffer.from(answer, "base64"));
  const graph = Response.toObject(response, { enums: String }).compile.compiledGraph;
  // Core 2.0 gives only the type's name.
  for (const table of graph.tables ?? []) table.enumType ??= table.type?.toUpperCase();
  for (const error of graph.graphErrors?.compilationErrors ?? []) error.frames = framesOf(core, error, texts);
  return tooLong(graph) ?? { ...graph, pinnedCoreVersion };
}

const refused = (error) => ({ graphErrors: { compilationErrors: [error] } });

function tooLong({ tables = [], operations = [], assertions = [] }) {
  const isLong = (action) => SQL_KEYS.flatMap((key) => action[key] ?? []).some((sql) => sql.length > MOST_CHARACTERS);
  const { fileName } = [...tables, ...operations, ...assertions].find(isLong) ?? {};
  const message = "Its SQL has over 1,024,000 characters, which is BigQuery's limit. Split it into several models.";
  return fileName && refused({ fileName, message });
}

/**
 * A line of JSON, in which a long text is `{"$bytes": N}`, and then those texts in the same order.
 * The SQL is over a megabyte, and escaping it would take a tenth of a compilation's time.
 */
function answerOf(graph) {
  const texts = [];
  const line = JSON.stringify(graph, (_, value) => {
    if (typeof value !== "string") return value;
    // JavaScript can cut an emoji in half, and UTF-8 has no way to write that half.
    if (value.length < LONG_TEXT) return value.toWellFormed();
    texts.push(Buffer.from(value));
    return { $bytes: texts.at(-1).length };
  });
  return Buffer.concat([Buffer.from(`${line}\n`), ...texts]);
}

process.on("unhandledRejection", () => {});
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  let graph;
  try {
    const request = JSON.parse(line);
    graph = compile(request, false) ?? compile(request, true);
  } catch (error) {
    graph = refused({ message: String(error.message) });
  }
  process.stdout.write(answerOf(graph));
});
