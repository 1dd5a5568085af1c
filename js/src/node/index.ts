// The package under Node.
import { usePlatform } from "../platform.js";
import { node } from "./platform.js";

export * from "../api/index.js";

usePlatform(node);
