// The entry point of the process that joins a lab without root to this machine. See `relayedAccess`.
import { createServer, type Server } from 'node:net';
import { passOn, type RelayRequest } from './host-access.ts';

process.on('disconnect', () => process.exit());
process.on('message', ({ id, to }: RelayRequest, listener: Server) => {
  if (to) {
    passOn(listener, to);
    process.send?.(id);
  } else {
    const server = createServer().listen(0, process.argv[2], () => process.send?.(id, server, () => server.close()));
  }
});
