#!/usr/bin/env node
// The command of the npm package. It runs the binary that this platform's package carries.
//
// Hooks run after every tool call, and Node takes many times longer to start than a hook takes
// to run. So in a global install, the first run puts the binary in the place of this file.
// Wherever this file stays, `init` sees that the name on PATH is not the binary, and gives the
// hooks the binary's whole path.
"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const FORWARDED_SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
const FROM_SOURCE = "build it from source with `cargo install`; see docs/install.md";

function fail(cause, fix) {
  console.error(`error: ${cause}\nhint: ${fix}`);
  process.exit(1);
}

function findBinary() {
  const platform = `${process.platform}-${process.arch}`;
  const name = `ckpt-issue-${platform}`;
  if (!(name in require("../package.json").optionalDependencies)) {
    fail(`there is no binary for ${platform}`, FROM_SOURCE);
  }
  const program = process.platform === "win32" ? "ckpt-issue.exe" : "ckpt-issue";
  try {
    return require.resolve(`${name}/bin/${program}`);
  } catch {
    fail(
      `the package ${name}, which holds the binary, is not installed`,
      `install again with --include=optional. On Linux without glibc, ${FROM_SOURCE}`,
    );
  }
}

// Other installs must keep this file:
// - pnpm, and npm on Windows, write a script that hands it to Node, which cannot run a binary.
// - `npx` puts `node_modules/.bin` on PATH for one run. If the binary found itself there, `init`
//   would give the hooks a bare name that no client can find.
function isGlobalLink(command) {
  return fs.lstatSync(command).isSymbolicLink() && path.basename(path.dirname(command)) !== ".bin";
}

// Returns the path to run. The swap is one rename, so the command is never missing.
function replaceLauncher(binary) {
  const staged = `${__filename}.${process.pid}`;
  try {
    fs.linkSync(binary, staged);
    fs.renameSync(staged, __filename);
    // A rename does nothing if another run has just linked the same file there.
    fs.rmSync(staged, { force: true });
    return __filename;
  } catch {
    // The folder is read-only, or another user's. The launcher goes on working.
    return binary;
  }
}

function run(binary) {
  // Listening starts first, so that no signal ends this process and leaves the binary running.
  for (const signal of FORWARDED_SIGNALS) {
    process.on(signal, () => child.kill(signal));
  }
  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  child.on("error", (error) => {
    fail(`could not start ${binary}: ${error.code}`, `install again, or ${FROM_SOURCE}`);
  });
  child.on("exit", (code, signal) => {
    // Node ignores a few signals, so the code that a shell would give is set as well.
    process.exitCode = code ?? 128 + os.constants.signals[signal];
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
  });
}

const binary = findBinary();
run(isGlobalLink(process.argv[1]) ? replaceLauncher(binary) : binary);
