import { Agent, type IncomingHttpHeaders, request as send } from 'node:http';
import { pipeline } from 'node:stream';
import type { RequestHandler } from 'express';
import { TaxiiError } from '../taxii/errors.js';

const HUB_PATH = /^\/(api|oauth\/token)(\/|\?|$)/;

/** Passes the built-in hub's requests to the engine's thread, so that its work holds up no poll. */
export function relayToHub(hubUrl: string): RequestHandler {
  const agent = new Agent({ keepAlive: true });
  return (request, response, next) => {
    if (!HUB_PATH.test(request.url)) return next();
    const { method, url: path } = request;
    const relayed = send(hubUrl, { agent, method, path, headers: endToEnd(request.headers) }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, endToEnd(reply.headers));
      pipeline(reply, response, () => undefined);
    });
    relayed.on('error', () => {
      if (!response.headersSent && !response.destroyed)
        next(new TaxiiError(502, 'The built-in hub did not answer.'));
    });
    response.on('close', () => {
      if (response.writableFinished && request.complete) return;
      // A client that sends all before it listens gets its refusal only if the rest of its body is taken from it.
      request.unpipe(relayed).resume();
      relayed.destroy();
    });
    request.pipe(relayed);
  };
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const {
    connection: _connection,
    'keep-alive': _keepAlive,
    upgrade: _upgrade,
    expect: _expect,
    ...rest
  } = headers;
  return rest;
}
