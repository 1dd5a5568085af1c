# These use the CPU backend. js/test/serve.test.mjs has Node's client and the page.
foreach(topic api structure safety load)
    weft_pytest(serve_${topic} test_${topic}.py)
endforeach()
weft_tier(full serve_load)
