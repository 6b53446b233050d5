/** A request or command that the hub refuses. The message is written for whoever sent it. */
export class HubError extends Error {
  constructor(
    readonly status: 400 | 403 | 404 | 413 | 415 | 429,
    message: string,
  ) {
    super(message);
  }
}

export class TooManyRequests extends HubError {
  constructor(
    reason: string,
    /** In milliseconds. */
    readonly waitTime: number,
  ) {
    super(429, `${reason} Please wait ${waitTime} milliseconds.`);
  }
}

export const badRequest = (message: string): HubError => new HubError(400, message);
export const forbidden = (message: string): HubError => new HubError(403, message);
export const notFound = (message: string): HubError => new HubError(404, message);
export const tooLarge = (message: string): HubError => new HubError(413, message);

/** Someone's text, short enough to sit in a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}...` : text);
}
