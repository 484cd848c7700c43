// A company's proxy, on loopback. Whatever host is asked for, it connects to that port on loopback.
import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { pipeline } from 'node:stream';

export async function startForwardProxy() {
  const hosts: string[] = [];
  const server = createServer((request, response) => {
    const { hostname, port, pathname, search } = new URL(request.url!);
    hosts.push(hostname);
    const options = {
      host: '127.0.0.1',
      port,
      path: pathname + search,
      method: request.method,
      headers: request.headers,
    };
    request.pipe(send(options, (answer) => answer.pipe(response.writeHead(answer.statusCode!, answer.headers))));
  });
  server.on('connect', (request, client) => {
    const { hostname, port } = new URL(`http://${request.url}`);
    hosts.push(hostname);
    const upstream = connect(Number(port), '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(client, upstream, client, () => undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, hosts, close: () => server.close().closeAllConnections() };
}
