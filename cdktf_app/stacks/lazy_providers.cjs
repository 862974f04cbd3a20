// Has Node.js load each resource of a provider when it is first used.
// A provider's index requires all 1,400 of them, and the stacks use 30.
const Module = require("node:module");

const PROVIDER_INDEX = /@cdktf\/provider-[\w-]+\/(?:[\d.]+\/\w+\/)?lib\/index\.js$/;
const requireNow = Module.prototype.require;

Module.prototype.require = function (name) {
  if (!PROVIDER_INDEX.test(this.filename)) return requireNow.call(this, name);
  return new Proxy({}, { get: (_, key) => requireNow.call(this, name)[key] });
};
