import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";

/** The address as a base for relative paths. Undefined unless it is http or https, with no password to leak. */
export function baseAddress(address: string): URL | undefined {
  const url = URL.canParse(address) ? new URL(address.replace(/\/*$/, "/")) : undefined;
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

/** Connects through the proxy that the environment names, if any. The caller destroys it. */
export function openDispatcher(options: Agent.Options = {}): Dispatcher {
  const { HTTPS_PROXY, https_proxy, HTTP_PROXY, http_proxy } = process.env;
  // The proxy agent prints a warning that it is experimental, which those with no proxy are spared.
  return HTTPS_PROXY || https_proxy || HTTP_PROXY || http_proxy ? new EnvHttpProxyAgent(options) : new Agent(options);
}

/** fetch says only "fetch failed", and keeps the reason in the cause. */
export function networkReason(error: unknown): string {
  const { message, cause } = error as Error;
  const { code, message: causeMessage } = (cause ?? {}) as Partial<NodeJS.ErrnoException>;
  return code ?? (causeMessage || message || String(error));
}
