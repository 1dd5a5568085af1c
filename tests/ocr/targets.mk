# PP-OCRv6 beside RapidOCR. -rs says what is skipped, and why.
.PHONY: test-ocr
test-ocr: build $(OCR_READY)
	WEFT=$(BUILD)/weft .deps/ocr/bin/python -m pytest -q -s -rs tests/ocr/published_models.py
