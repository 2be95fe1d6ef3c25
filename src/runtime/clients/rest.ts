import type { $ZodType } from "zod/v4/core";
import { InputError } from "../../common/errors";
import { systemClock } from "../host/clock";
import type { Env } from "../host/env";
import { validate } from "../host/validate";
import { ApiError } from "./api-error";
import { revalidating } from "./revalidate";
import { createTransport, type Method, type Outgoing, type Reply } from "./transport";
import type { Service, TransportOptions } from "./transport";

type QueryValue = string | number | boolean;

export interface RequestOptions<Value = unknown> extends Outgoing {
  /** A list repeats its key; an undefined value is left out. */
  readonly query?: Readonly<Record<string, QueryValue | readonly QueryValue[] | undefined>>;
  /** Checks the reply, or each item of a list. */
  readonly schema?: $ZodType<Value>;
}

export interface PageOptions<Item = unknown> extends RequestOptions<Item> {
  /** The key that holds the list, where a page is an object, such as "runners". */
  readonly items?: string;
}

export interface RestClient {
  /** The reply's body. `path` starts with "/": build it with `apiPath`. */
  request<Value = unknown>(method: Method, path: string, options?: RequestOptions<Value>): Promise<Value>;
  /** The whole reply, for its status, headers or raw text. */
  send(method: Method, path: string, options?: RequestOptions): Promise<Reply>;
  /** Every item of a list. A page is fetched only when it is reached, so leaving the loop saves requests. */
  paginate<Item = unknown>(path: string, options?: PageOptions<Item>): AsyncGenerator<Item, void>;
  list<Item = unknown>(path: string, options?: PageOptions<Item>): Promise<Item[]>;
}

export interface ClientOptions extends TransportOptions {
  readonly token?: string;
  /** Where base URLs and the default token are read. */
  readonly env?: Env;
  /** For pollers: repeat reads with their ETag, since GitHub does not count a 304 against its limit. */
  readonly revalidate?: boolean;
}

/** A client for any JSON API that takes a bearer token and pages by `Link` header or `links.next`. */
export function createRestClient(service: Service, options: ClientOptions = {}): RestClient {
  const transport = createTransport(service, options);
  const send = options.revalidate ? revalidating(transport, options.clock ?? systemClock) : transport;

  function urlOf(path: string, query: RequestOptions["query"] = {}): URL {
    const url = new URL(service.baseUrl.replace(/\/+$/, "") + path);
    for (const [key, values] of Object.entries(query)) {
      for (const value of [values ?? []].flat()) url.searchParams.append(key, String(value));
    }
    return url;
  }

  async function* paginate<Item>(path: string, page: PageOptions<Item> = {}): AsyncGenerator<Item, void> {
    const what = `${service.name} GET ${path}`;
    const seen = new Set<string>();
    let url: URL | undefined = urlOf(path, { per_page: 100, ...page.query });
    while (url) {
      if (seen.has(url.href)) throw new ApiError(`${what}: its pages lead in a circle.`);
      seen.add(url.href);
      const { body, headers }: Reply = await send("GET", url, page);
      const fields = body as { readonly links?: { readonly next?: string }; readonly [key: string]: unknown } | null;
      const items = page.items ? fields?.[page.items] : body;
      if (!Array.isArray(items)) throw new ApiError(`${what}: the reply holds no list.`, { body });
      for (const item of items) yield checked(item, page.schema, what, "GET");
      const next = /<([^>]+)>;\s*rel="next"/.exec(headers.get("link") ?? "")?.[1] ?? fields?.links?.next;
      url = next ? new URL(next, url) : undefined;
    }
  }

  return {
    paginate,
    send: async (method, path, request = {}) => send(method, urlOf(path, request.query), request),
    async request(method, path, request = {}) {
      const { body } = await send(method, urlOf(path, request.query), request);
      return checked(body, request.schema, `${service.name} ${method} ${path}`, method);
    },
    async list<Item>(path: string, page?: PageOptions<Item>) {
      const all: Item[] = [];
      for await (const item of paginate(path, page)) all.push(item);
      return all;
    },
  };
}

/** A reply's body, if it has the schema's shape. */
export function checked<Value>(
  body: unknown,
  schema: $ZodType<Value> | undefined,
  what: string,
  method: Method,
): Value {
  if (!schema) return body as Value;
  const result = validate(schema, body);
  if ("value" in result) return result.value;
  throw new ApiError(`${what}: unexpected reply (${result.problems.join("; ")}).`, {
    body,
    outcomeUnknown: method !== "GET",
  });
}

/** A path whose holes stay text. A "/" in one is kept, for "owner/name", branches and file paths. */
export function apiPath(parts: TemplateStringsArray, ...holes: readonly (string | number)[]): string {
  const encoded = holes.map((hole) => {
    const segments = String(hole).split("/");
    if (segments.some((segment) => /^\.{0,2}$/.test(segment))) {
      throw new InputError(`${JSON.stringify(hole)} cannot be part of an API path: a part is empty, "." or "..".`);
    }
    return segments.map(encodeURIComponent).join("/");
  });
  return String.raw({ raw: parts }, ...encoded);
}

/** The URL in a variable, or `fallback` when it is unset. */
export function urlFrom(env: Env, name: string, fallback: string): string {
  const url = env[name]?.trim() || fallback;
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new InputError(`${name} must be a URL such as ${fallback}.`);
  return url.replace(/\/+$/, "");
}
