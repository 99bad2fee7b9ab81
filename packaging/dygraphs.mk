# The page of `cgperf why` has the distribution's chart library built in.

DYGRAPHS_DIR ?= /usr/share/javascript/dygraphs
DYGRAPHS_LICENSE ?= /usr/share/doc/libjs-dygraphs/copyright

$(BUILD)/obj/user/why/page.o: private ALL_CFLAGS += -Wa,-I$(DYGRAPHS_DIR)
$(BUILD)/obj/user/why/page.o: $(addprefix user/why/page.,html css js) $(DYGRAPHS_DIR)/dygraph.min.js
