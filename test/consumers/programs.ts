import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin` };

/** Says so when a program is missing, since its tests are then skipped. */
export function lacks(program) {
  const isMissing = !env.PATH.split(':').some((folder) => existsSync(`${folder}/${program}`));
  if (isMissing) console.warn(`${program} is not installed: its tests are skipped`);
  return isMissing;
}

/** Resolves to all that it printed, and rejects unless it exits with 0. */
export async function run(program, args, cwd = undefined) {
  const { stdout, stderr } = await promisify(execFile)(program, args, { env, cwd });
  return stdout + stderr;
}

/** Runs it until the test ends. */
export function start(program, args) {
  const child = spawn(program, args, { env, stdio: 'ignore' });
  const ended = once(child, 'exit');
  onTestFinished(() => child.kill() && ended);
}
