// Loads a version of @dataform/core: ga4flow's, or the one that a project has installed.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { ROOT, wrap } = require("./compile_sources.cjs");

const modules = process.argv[2];
const protobuf = require(path.join(modules, "protobufjs"));
// Ours serve for every version: their fields keep their numbers, and not all versions ship them.
const protos = protobuf.loadSync(path.join(modules, "@dataform/core/core.proto"));
const Request = protos.lookupType("dataform.CoreExecutionRequest");
const Response = protos.lookupType("dataform.CoreExecutionResponse");

function load(folder) {
  const bundle = path.join(folder, "bundle.js");
  const script = wrap(fs.readFileSync(bundle, "utf8"), path.join(ROOT, "node_modules/@dataform/core/bundle.js"));
  const module = { exports: {} };
  script.runInThisContext().call(module.exports, module.exports, createRequire(bundle), module);
  const { compiler, supportedFeatures } = module.exports;
  return {
    script,
    compiler,
    isVersion2: !supportedFeatures,
    // The files that it has turned into JavaScript.
    scripts: new Map(),
  };
}

const ours = load(path.join(modules, "@dataform/core"));
const installed = new Map();

/** The core in a folder's node_modules. Ours stands in if there is none, or one before version 2. */
function coreOf(folder) {
  const own = path.join(folder, "node_modules/@dataform/core");
  if (!fs.existsSync(path.join(own, "package.json"))) return ours;
  try {
    const { version } = JSON.parse(fs.readFileSync(path.join(own, "package.json"), "utf8"));
    if (Number.parseInt(version, 10) < 2) return ours;
    const key = `${own}@${version}`;
    if (!installed.has(key)) installed.set(key, load(own));
    return installed.get(key);
  } catch (error) {
    throw new Error(`${own} cannot be loaded: ${error.message.split("\n")[0]}. Run \`npm install\` again.`);
  }
}

module.exports = { Request, Response, coreOf, ours };
