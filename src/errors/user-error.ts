/** Each face turns this into its own terms: an exit code, or an HTTP status. */
export type ErrorKind = 'invalid' | 'not-found' | 'forbidden' | 'conflict' | 'unavailable' | 'failed';

/** Why something cannot be done as it was asked. The message is for the person who asked, and needs no stack trace. */
export class UserError extends Error {
  constructor(
    message: string,
    readonly kind: ErrorKind = 'failed',
  ) {
    super(message);
  }
}

export const HTTP_STATUS: Record<ErrorKind, number> = {
  invalid: 400,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  unavailable: 503,
  failed: 500,
};
