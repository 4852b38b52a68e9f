import { InputError } from "../base/errors.js";

export interface Address {
  /** The URL without its user and password: the only form that may be printed. */
  readonly shown: string;
  readonly host: string;
  readonly port: number;
  readonly db: number;
  readonly isTls: boolean;
  readonly username?: string;
  readonly password?: string;
}

/** The value is never repeated: in a malformed URL, any part could be the password. */
function malformed(): InputError {
  return new InputError(
    "bad-option",
    "--queue is not a Redis URL. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS, " +
      "and percent-encode any / ? # or % in the password.",
  );
}

function decoded(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    throw malformed();
  }
}

export function parseAddress(text: string): Address {
  if (!URL.canParse(text) || /[?#]/.test(text)) throw malformed();
  const url = new URL(text);
  if (!/^rediss?:$/.test(url.protocol) || !url.hostname || !/^\/?\d{0,5}$/.test(url.pathname)) throw malformed();
  const port = Number(url.port || 6379);
  const db = Number(url.pathname.slice(1));
  return {
    shown: `${url.protocol}//${url.hostname}:${port}${db === 0 ? "" : `/${db}`}`,
    host: url.hostname.replace(/^\[|\]$/g, ""),
    port,
    db,
    isTls: url.protocol === "rediss:",
    username: decoded(url.username),
    password: decoded(url.password) ?? (process.env.FLIPSET_QUEUE_PASSWORD || undefined),
  };
}

/** What went wrong, fit to print. Redis quotes a command's arguments when it does not know the command. */
export function reasonOf(error: unknown, { password }: Address): string {
  const { code, message } = Object(error) as NodeJS.ErrnoException;
  const reason = String(code ?? message ?? error).replace(/,? with args beginning with.*/s, "");
  return password ? reason.replaceAll(password, "***") : reason;
}
