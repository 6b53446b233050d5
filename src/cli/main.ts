#!/usr/bin/env node
import { CommanderError } from 'commander';
import { printable } from '../formats/words.js';
import { describeFailure } from '../server/failure.js';
import { EXIT, exitCodeOf } from './exit.js';
import { createProgram } from './program.js';

// `enclave-bridge export ... | head` is not a failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed the help or the mistake.
    process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
  } else {
    const { message, kind } = describeFailure(error);
    process.stderr.write(`error: ${printable(message)}\n`);
    process.exitCode = exitCodeOf(kind);
  }
}
