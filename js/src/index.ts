// The package in a browser.
/// <reference lib="esnext.disposable" preserve="true" />
import { browser } from "./browser/platform.js";
import { usePlatform } from "./platform.js";

export * from "./api/index.js";

usePlatform(browser);
