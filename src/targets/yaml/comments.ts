import { compact, nonEmpty } from "../../common/objects";
import type { Declared } from "../../model/declared";

export type Path = readonly (string | number)[];

/** A key or a list item that a comment can belong to. */
export interface Entry {
  readonly path: Path;
  readonly offset: number;
  readonly line: number;
}

export interface Comment {
  /** With its "#". */
  readonly source: string;
  readonly offset: number;
  readonly line: number;
}

interface Branch {
  readonly above: string[];
  readonly beside: string[];
  readonly children: Map<string, Branch>;
}

/** A file's comments by the key that each stands above or beside. Readers take them out, innermost parts first. */
export class CommentTree {
  private readonly root = newBranch();

  /** Both lists are in the file's order. */
  constructor(comments: readonly Comment[], entries: readonly Entry[]) {
    let next = 0;
    for (const { source, offset, line } of comments) {
      while (next < entries.length && entries[next]!.offset < offset) next++;
      // The printer puts the space back, except before a further "#".
      const text = source.replace(/^#( (?! *#))?/, "").trimEnd();
      const previous = entries[next - 1];
      if (previous?.line === line) this.branchAt(previous.path).beside.push(text);
      else if (!previous) this.root.above.push(text);
      else if (next === entries.length) this.root.beside.push(text);
      else this.branchAt(entries[next]!.path).above.push(text);
    }
  }

  /** Removes the comments at and below `path`, and gives them as a node of the model holds them. */
  take(path: Path): Pick<Declared, "comment" | "comments"> {
    const branch = this.branchAt(path);
    const comments = new Map<string, string>();
    const collect = ({ above, beside, children }: Branch, key: string): void => {
      if (key !== "" && above.length > 0) comments.set(key, above.splice(0).join("\n"));
      if (beside.length > 0) comments.set(`${key}#`, beside.splice(0).join("\n"));
      for (const [name, child] of children) collect(child, key === "" ? name : `${key}/${name}`);
    };
    collect(branch, "");
    return compact({
      comment: branch.above.splice(0).join("\n") || undefined,
      comments: nonEmpty(Object.fromEntries(comments)),
    });
  }

  private branchAt(path: Path): Branch {
    return path.reduce((branch, key) => {
      if (!branch.children.has(String(key))) branch.children.set(String(key), newBranch());
      return branch.children.get(String(key))!;
    }, this.root);
  }
}

function newBranch(): Branch {
  return { above: [], beside: [], children: new Map() };
}
