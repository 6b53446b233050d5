import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const bin = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/**
 * Starts the built command, or another build's `program`, with none of the caller's own BRIDGE_* variables.
 * `launcher` is a command to run Node under, such as `prlimit` with its options.
 */
export function spawnCli(args, { env = {}, cwd = undefined, program = bin, launcher = [] } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('BRIDGE_'));
  const [command, ...words] = [...launcher, process.execPath, program, ...args];
  const child = spawn(command, words, {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  return { child, output, ended };
}

/** Runs the built command to its end. */
export async function runCli(args, options = {}) {
  const result = await spawnCli(args, options).ended;
  return { ...result, json: () => JSON.parse(result.stdout) };
}

/** Starts `serve` (or `hub serve`) on a free port, and resolves with what it prints once it is ready. */
export async function spawnServer(args, options = {}) {
  const port = args.includes('--port') ? [] : ['--port', '0'];
  const running = spawnCli([...args, ...port, '--json'], options);
  const { child, output, ended } = running;
  const printed = new Promise((resolve) => {
    child.stdout.on('data', () => output.stdout.includes('\n') && resolve(undefined));
  });
  const early = await Promise.race([printed, ended]);
  if (early) throw new Error(`The server ended with code ${early.code}: ${early.stderr}`);
  return {
    ...running,
    ...JSON.parse(output.stdout),
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}

/** The variables that point a bridge at a hub, as one of its users. */
export const upstreamVariables = (hub, user) => ({
  BRIDGE_UPSTREAM_URL: hub.url,
  BRIDGE_UPSTREAM_KEY: user.apiKey,
  BRIDGE_UPSTREAM_SECRET: user.apiSecret,
});
